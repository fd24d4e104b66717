import type { SearchHit, SearchRole } from "@muster/contracts"
import { Fragment, type ReactNode } from "react"
import { baseName } from "../lib/format.ts"
import { paths } from "../lib/router.ts"
import { Age } from "../ui/Age.tsx"
import { Agent } from "../ui/Chips.tsx"
import { Link } from "../ui/Link.tsx"

const ROLES: Readonly<Record<SearchRole, string>> = { user: "Prompt", assistant: "Reply", tool: "Tool call" }

export const HitRow = ({ hit }: { readonly hit: SearchHit }): ReactNode => {
  const { snippet, highlights } = hit
  const words = new Set(highlights.map(({ start, end }) => snippet.slice(start, end)))
  return (
    <div className="row hit">
      <header>
        <b className="clip">{baseName(hit.cwd ?? "No project")}</b>
        <span>{ROLES[hit.role]}</span>
        <Agent name={hit.agent} />
        {hit.timestamp && <Age since={hit.timestamp} />}
      </header>
      <Link to={paths.session(hit.sessionId, hit.messageId, [...words].join(" "))} className="row-link">
        {highlights.map(({ start, end }, at) => (
          <Fragment key={start}>
            {snippet.slice(highlights[at - 1]?.end ?? 0, start)}
            <mark>{snippet.slice(start, end)}</mark>
          </Fragment>
        ))}
        {snippet.slice(highlights.at(-1)?.end ?? 0)}
      </Link>
    </div>
  )
}
