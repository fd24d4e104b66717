import type { Task } from "@muster/contracts"
import type { ReactNode } from "react"

/** An issue or a pull request. Its address is the forge's word, so only one of the web's is a link. */
export const ForgeLink = ({ number, url }: NonNullable<Task["issue"]>): ReactNode => (
  <a
    className="text-link"
    href={/^https?:\/\//.test(url) ? url : undefined}
    title={url}
    target="_blank"
    rel="noreferrer"
  >
    #{number}
  </a>
)
