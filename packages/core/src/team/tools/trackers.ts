import { Path } from "@effect/platform"
import { NoArguments } from "@muster/contracts/team/inputs"
import { Effect } from "effect"
import { projectRoot } from "../../history/projectRoot.ts"
import { Settings } from "../../settings/Settings.ts"
import { FileReader } from "../../system/FileReader.ts"
import { Host } from "../../system/Host.ts"
import { type Answer, teamTool } from "./tool.ts"

/** An issue tracker that lives in the repository. */
export interface Tracker {
  readonly name: "pebbles" | "beads"
  readonly cli: string
  readonly folder: string
  /** Points the tracker's command in a worktree at the main repository's folder. */
  readonly variable: string
  readonly statusFlag: string
  /** What comes before a comment's text. */
  readonly commentFlag: string
}

/** In order of preference, where a repository has both. */
const TRACKERS: ReadonlyArray<Tracker> = [
  {
    name: "pebbles",
    cli: "pb",
    folder: ".pebbles",
    variable: "PEBBLES_DIR",
    statusFlag: "-status",
    commentFlag: "-body ",
  },
  {
    name: "beads",
    cli: "bd --no-db",
    folder: ".beads",
    variable: "BEADS_DIR",
    statusFlag: "--status",
    commentFlag: "",
  },
]

export interface ProjectTracker extends Tracker {
  /** For a worker's environment. Empty if the setting names a tracker whose folder isn't there. */
  readonly env: Readonly<Record<string, string>>
}

/** The tracker that the settings name, or else the one whose folder the directory's main repository has. */
export const detectTracker = (directory: string): Answer<ProjectTracker | undefined> =>
  Effect.gen(function* () {
    const { override } = (yield* Settings.current).issue_tracker
    const root = yield* projectRoot(directory)
    for (const tracker of TRACKERS.filter(({ name }) => override === null || name === override)) {
      const folder = (yield* Path.Path).join(root, tracker.folder)
      const found = yield* (yield* FileReader).stat(folder)
      if (found?.kind === "directory") return { ...tracker, env: { [tracker.variable]: folder } }
      if (override !== null) return { ...tracker, env: {} }
    }
    return undefined
  })

export type TrackerCommands = Readonly<
  Record<"list_issues" | "show_ready" | "show_issue" | "start_work" | "add_comment" | "close_issue", string>
>

/** `issue` goes into the commands as it is. */
export const trackerCommands = ({ cli, statusFlag, commentFlag }: Tracker, issue: string): TrackerCommands => ({
  list_issues: `${cli} list`,
  show_ready: `${cli} ready`,
  show_issue: `${cli} show ${issue}`,
  start_work: `${cli} update ${issue} ${statusFlag} in_progress`,
  add_comment: `${cli} comment ${issue} ${commentFlag}"<text>"`,
  close_issue: `${cli} close ${issue}`,
})

const helpFor = (tracker: Tracker): object => {
  const commands = trackerCommands(tracker, "<issue-id>")
  const more = ["create --help", "dep add <issue-id> <blocker-id>", "dep tree <issue-id>"]
  const lines = [...Object.values(commands), ...more.map((words) => `${tracker.cli} ${words}`)]
  return {
    help: [`This project tracks its issues with ${tracker.name}:`, ...lines].join("\n  "),
    quick_commands: commands,
    worker_tip: "Mark your issue in progress, comment as you go, and close it once the work is done. Then commit.",
    tracker: tracker.name,
    cli: tracker.cli.replace(/ .*/, ""),
  }
}

const NO_TRACKER = {
  help: "This project has no .pebbles or .beads folder. The setting issue_tracker.override names a tracker anyway.",
  quick_commands: {},
  worker_tip: "Without a tracker, give each worker its task in `prompt`.",
  supported_trackers: TRACKERS.map(({ name }) => name),
}

/** The commands of the tracker in the host's own directory. */
export const issueTrackerHelp = teamTool({
  name: "issue_tracker_help",
  description: "The commands of this project's issue tracker (beads or pebbles).",
  effect: "read",
  input: NoArguments,
  *handle() {
    const tracker = yield* detectTracker((yield* Host).cwd)
    return tracker === undefined ? NO_TRACKER : helpFor(tracker)
  },
})
