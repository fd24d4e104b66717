import { Effect } from "effect"
import { folderOf, isFixture, matcher, nameOf, resolve } from "../paths.ts"
import { MAKEFILES } from "./makefile.ts"
import { isMakefile, mendOf, mendScript } from "./manifests.ts"
import { type Edit, isPlainText, READS_AT_ONCE, type Survey, type Touched } from "./survey.ts"
import { switchesFor } from "./testFiles.ts"
import { withoutNewTests } from "./tests.ts"

/** Files that are there only to say which tests run, and how. */
const isRunnerConfig = matcher([
  "{jest,vitest,playwright,cypress,ava,wdio,karma}.{config,conf,workspace,projects}.*",
  "{.mocharc,.taprc,.nycrc,.c8rc}{,.*}",
  "{mocha.opts,jasmine.json,jasmine.mjs}",
  "{,.}pytest.{ini,toml}",
  "{tox.toml,noxfile.py,.coveragerc,sitecustomize.py,usercustomize.py}",
  "{.rspec,.rspec-local,.simplecov}",
  "{nextest.toml,junit-platform.properties,testng.xml}",
  "**/.mvn/{maven,jvm}.config",
])

/** Files of tasks, by the program that reads them. */
const TASK_FILES: ReadonlyArray<readonly [string, RegExp]> = [
  ["rake", /^Rakefile(\.rb)?$|^(test|spec)\.rake$/i],
  ["just", /^\.?justfile$/i],
  ["task", /^Taskfile(\.dist)?\.ya?ml$/i],
  ["turbo", /^turbo\.jsonc?$/],
  ["nx", /^(nx|project)\.json$/],
]

/** What the check tries out, even if it does so by running it. Putting that back would undo the work. */
const isProduct = matcher([
  "{src,lib,app,cmd,pkg,dist}/",
  "{main,__main__,index,app,cli,server}.*",
  "!{scripts,script,ci,tools}/",
])
const isTestRunner = matcher(["{run,runner,run[-_]*,runtests,check,all}.{sh,bash,js,cjs,mjs,ts,py,rb}"])

const isConftest = (path: string): boolean => nameOf(path) === "conftest.py"
const HOOKS =
  /\bpytest_(collect|ignore|runtest|pyfunc|pycollect|sessionfinish|cmdline|deselected)|collect_ignore|\b_?exit\(/
/** What reaches tests that ask for none of its fixtures. */
const UNASKED = /\b(autouse|skip|xfail|setattr|patch|sys\.modules|pytest_plugins)\b|^\w+\.[\w.]+ *=/m
/** So many of the work's new tests are read for what would turn the others off. */
const MOST_READ = 100

/** Whether a file that the target lacks could change what the target's own tests do. */
const isNewSwitch = Effect.fnUntraced(function* <E>({ read, before, newSuites }: Survey<E>, path: string) {
  const [folder, name] = [folderOf(path), nameOf(path)]
  const has = (other: string): Effect.Effect<boolean, E> =>
    Effect.map(read("before", other), (text) => text !== undefined)
  if (before.shadows.has(path)) return true
  if (isConftest(path)) {
    const text = (yield* read("after", path)) ?? ""
    return !isPlainText(text) || HOOKS.test(text) || UNASKED.test(text)
  }
  // A module of its own takes a package out of `./...`.
  if (name === "go.mod") return folder !== "" && (yield* has(folder))
  if (MAKEFILES.includes(name))
    return yield* Effect.exists(MAKEFILES.slice(MAKEFILES.indexOf(name) + 1), (other) => has(resolve(folder, other)))
  if (!isRunnerConfig(path)) return false
  const runner = /^\.?(jest|vitest|playwright|cypress|ava|wdio|karma|mocha)/.exec(name)?.[1]
  if (runner === undefined) return true
  // A runner that the work brings along has never run the target's tests.
  const manifests = [resolve(folder, "package.json"), ...(newSuites.has(folder) ? [] : ["package.json"])]
  const texts = yield* Effect.forEach(manifests, (manifest) => read("before", manifest))
  return texts.some((text) => text?.includes(runner)) || (!newSuites.has(folder) && before.words.has(runner))
})

/** What decides what the check runs, as the target has it. */
export const checkToPutBack = Effect.fnUntraced(function* <E>(survey: Survey<E>) {
  const { files, read, isTest, isGone, before: reach, followInScripts } = survey
  const programs = new Set([...reach.words].map(nameOf))
  const isScript = (path: string): boolean =>
    (reach.run.has(path) && (isTest(path) ? isTestRunner(path) : !isProduct(path))) ||
    TASK_FILES.some(([program, name]) => programs.has(program) && name.test(nameOf(path)))
  const decides = (path: string): boolean => mendOf(path) !== undefined || isRunnerConfig(path) || isScript(path)

  const mend = Effect.fnUntraced(function* (from: string | undefined, to: string, isLink: boolean) {
    const old = from === undefined ? undefined : yield* read("before", from)
    const after = (yield* read("after", to)) ?? ""
    const whole: Edit = [to, from === to || old === undefined ? "before" : { text: old }]
    if (isLink || !isPlainText(after) || !isPlainText(old ?? "")) return old === after ? [] : [whole]
    const before = followInScripts(old ?? "", after, { from: from ?? to, to })
    const text = (mendOf(from ?? to) ?? mendScript)({
      before,
      after,
      reach,
      makefile: to.endsWith(".mk") ? ((yield* read("before", "Makefile")) ?? "") : before,
      isGone: (folder) => isGone(resolve(folderOf(from ?? to), folder)),
    })
    const edit: Edit | undefined = text === undefined ? undefined : text === (old ?? "") ? whole : [to, { text }]
    return edit === undefined ? [] : [edit]
  })

  const added = Effect.fnUntraced(function* (path: string, isLink: boolean) {
    const absent: ReadonlyArray<Edit> = [[path, "before"]]
    if (yield* isNewSwitch(survey, path)) return absent
    // A new package's own manifest says nothing of the target's tests.
    const isNewPackage = /^(package\.json|pom\.xml|Cargo\.toml|build\.gradle.*)$/.test(nameOf(path))
    const isNewRules = isMakefile(path) && !path.endsWith(".mk")
    return mendOf(path) === undefined || isNewPackage || isNewRules ? [] : yield* mend(undefined, path, isLink)
  })

  const putBack = Effect.fnUntraced(function* ({
    from,
    to,
    isLink,
  }: Touched): Effect.fn.Return<ReadonlyArray<Edit>, E> {
    const asItWas: ReadonlyArray<Edit> = from === undefined ? [] : [[from, "before"]]
    if (from !== undefined && to !== undefined && isConftest(from) && (from === to || survey.isInSight({ from, to }))) {
      const [old = "", now = ""] = yield* Effect.all([read("before", from), read("after", to)])
      const known = new Set(old.split("\n"))
      return now.split("\n").some((line) => !known.has(line) && HOOKS.test(line))
        ? [[to, from === to ? "before" : { text: old }]]
        : []
    }
    if (from === undefined || !decides(from)) return to === undefined || from === to ? [] : yield* added(to, isLink)
    if (to === undefined) return isGone(folderOf(from)) && !reach.run.has(from) ? [] : asItWas
    const isFollowed = (isGone(folderOf(from)) && nameOf(from) === nameOf(to)) || survey.after.run.has(to)
    return from === to || isFollowed ? yield* mend(from, to, isLink) : [...asItWas, ...(yield* added(to, isLink))]
  })

  const isNewTestThatTurnsOff = (path: string): Effect.Effect<boolean, E> =>
    Effect.map(read("after", path), (text = "") => switchesFor(path)?.test(text) === true)
  const newTests = files.flatMap(({ from, to }) =>
    from === undefined && to && isTest(to) && switchesFor(to) ? [to] : [],
  )

  const concurrently = { concurrency: READS_AT_ONCE }
  const candidates = files.filter(({ from, to }) =>
    [from, to].some(
      (path) =>
        path !== undefined &&
        !isFixture(path) &&
        (decides(path) || reach.shadows.has(path) || isConftest(path) || nameOf(path) === "go.mod"),
    ),
  )
  const edits = (yield* Effect.forEach(candidates, putBack, concurrently)).flat()
  const turnsOff = yield* Effect.filter(newTests.slice(0, MOST_READ), isNewTestThatTurnsOff, concurrently)
  if (edits.length + turnsOff.length === 0) return []
  const withoutNew = withoutNewTests(survey)
  const causes = new Set([...edits.map(([path]) => path), ...turnsOff])
  // The causes come first, since only the first few paths are shown.
  return [...edits, ...withoutNew.filter(([path]) => causes.has(path)), ...withoutNew]
})
