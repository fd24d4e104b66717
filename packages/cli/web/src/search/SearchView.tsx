import type { SearchHit, SearchRole } from "@muster/contracts"
import { Search, SearchX } from "lucide-react"
import { Fragment, type ReactNode, useEffect, useRef, useState } from "react"
import { api } from "../api/client.ts"
import { useQuery } from "../api/useQuery.ts"
import { baseName } from "../lib/format.ts"
import { navigate, paths } from "../lib/router.ts"
import { useKeys } from "../lib/useKeys.ts"
import { Age } from "../ui/Age.tsx"
import { Agent } from "../ui/Chips.tsx"
import { Empty } from "../ui/Empty.tsx"
import { Link } from "../ui/Link.tsx"
import { Loaded } from "../ui/Loaded.tsx"
import { keptLimit, LongList } from "../ui/LongList.tsx"
import { Page } from "../ui/Page.tsx"

const ROLES: Readonly<Record<SearchRole, string>> = { user: "Prompt", assistant: "Reply", tool: "Tool call" }

const HitRow = ({ hit }: { readonly hit: SearchHit }): ReactNode => {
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

const TYPING_PAUSE_MS = 250
const PAGE = 50

const Results = ({ words }: { readonly words: string }): ReactNode => {
  const [limit, setLimit] = useState(keptLimit() ?? PAGE)
  const query = useQuery("hits", () => api.index.search({ urlParams: { q: words, limit } }), {
    version: `${limit} ${words}`,
  })
  return (
    <Loaded query={query} label="Searching… The first search reads all of your history, which can take a minute.">
      {({ hits }) => (
        <LongList key={words} limit={limit}>
          {hits.length === 0 && (
            <Empty icon={SearchX} title="Nothing found" hint="Every word has to be in one message. Try fewer." />
          )}
          {hits.map((hit) => (
            <HitRow key={`${hit.sessionId} ${hit.messageId} ${hit.role}`} hit={hit} />
          ))}
          {hits.length === limit && (
            <button type="button" className="more" onClick={() => setLimit(limit * 2)}>
              Show more
            </button>
          )}
        </LongList>
      )}
    </Loaded>
  )
}

export const SearchView = ({ words }: { readonly words: string }): ReactNode => {
  const field = useRef<HTMLInputElement>(null)
  const [typed, setTyped] = useState(words)
  useKeys({ "/": () => field.current?.select() }, { first: true })
  useEffect(() => setTyped(words), [words])
  useEffect(() => {
    if (typed === words) return
    const timer = setTimeout(() => navigate(paths.search(typed), { replace: true }), TYPING_PAUSE_MS)
    return () => clearTimeout(timer)
  }, [typed, words])

  return (
    <Page title="Search">
      <label className="search-field">
        <Search size={15} />
        <input
          ref={field}
          type="text"
          role="searchbox"
          aria-label="Search every conversation"
          placeholder="Search every conversation"
          autoFocus
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
          onKeyDown={({ key, currentTarget }) => {
            if (key === "Escape") currentTarget.blur()
            if (key === "ArrowDown") document.querySelector<HTMLElement>(".row-link")?.focus()
          }}
        />
      </label>
      {words.trim() === "" ? (
        <Empty
          icon={Search}
          title="Where did we solve this?"
          hint="Search the prompts, replies and tool calls of both agents. Quotes make a phrase."
        />
      ) : (
        <Results words={words} />
      )}
    </Page>
  )
}
