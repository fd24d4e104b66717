import { Search, SearchX } from "lucide-react"
import { type ReactNode, useEffect, useRef, useState } from "react"
import { api } from "../api/client.ts"
import { useQuery } from "../api/useQuery.ts"
import { navigate, paths } from "../lib/router.ts"
import { useKeys } from "../lib/useKeys.ts"
import { Empty } from "../ui/Empty.tsx"
import { Loaded } from "../ui/Loaded.tsx"
import { keptLimit, LongList } from "../ui/LongList.tsx"
import { Page } from "../ui/Page.tsx"
import { HitRow } from "./HitRow.tsx"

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
