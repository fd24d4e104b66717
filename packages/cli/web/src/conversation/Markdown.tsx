import type { ReactNode } from "react"
import ReactMarkdown, { type Components } from "react-markdown"
import remarkBreaks from "remark-breaks"
import remarkGfm from "remark-gfm"
import { Boundary } from "../ui/Boundary.tsx"
import { Code } from "./Code.tsx"

/** The parser takes seconds over some texts that are much longer, and the page would freeze meanwhile. */
const MAX_MARKDOWN = 30_000

/** So it does over a short line of quotes or lists nested thousands deep. */
const DEEP_NESTING = /^(?:[ \t]*(?:>|[-*+][ \t]|\d+[.)][ \t])){30}/m

const PLUGINS = [remarkGfm, remarkBreaks]

/** Anything else could run script, or reach this server's own routes. */
const webAddress = (url: string): string | undefined => (/^(https?:\/\/|mailto:)/i.test(url) ? url : undefined)

const OutLink = ({ href, children }: { readonly href?: string; readonly children: ReactNode }): ReactNode =>
  href ? (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  ) : (
    children
  )

const COMPONENTS: Components = {
  a: ({ href, children }) => <OutLink href={href}>{children}</OutLink>,
  // Loading an image would tell its host what the address holds.
  img: ({ src, alt }) => <OutLink href={src}>[image{alt && `: ${alt}`}]</OutLink>,
  input: ({ checked }) => <input type="checkbox" aria-label="Done" checked={checked} disabled />,
  table: ({ children }) => <table tabIndex={0}>{children}</table>,
  pre: ({ node }) => {
    const [code] = node?.children ?? []
    if (code?.type !== "element") return null
    const text = code.children.map((child) => (child.type === "text" ? child.value : "")).join("")
    return (
      <Code text={text.trimEnd()} language={/language-(\S+)/.exec(String(code.properties.className))?.[1]} scrolls />
    )
  },
}

/** An agent's Markdown. HTML in it stays text, and a text that defeats the parser is shown as it is. */
export const Markdown = ({ text }: { readonly text: string }): ReactNode => {
  const plain = <p className="markdown verbatim">{text}</p>
  if (text.length > MAX_MARKDOWN || DEEP_NESTING.test(text)) return plain
  return (
    <Boundary fallback={plain}>
      <div className="markdown">
        <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS} urlTransform={webAddress}>
          {text}
        </ReactMarkdown>
      </div>
    </Boundary>
  )
}
