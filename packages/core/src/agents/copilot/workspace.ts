import { parseDocument } from "yaml"
import { string } from "../json.ts"

/** The name in a session's `workspace.yaml`. Apart, so that the YAML parser loads only for this. */
export const nameIn = (text: string): string | undefined => {
  const workspace = parseDocument(text, { schema: "failsafe" })
  return string(workspace.get("name") ?? workspace.get("summary"))
}
