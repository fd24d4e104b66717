/** An instance's name as file names, worker names and both agents' MCP server names can hold it. */
export const slug = (name: string): string => name.replace(/[^\w-]/g, "_").replace(/^-/, "_")

/** Keeps `mcp__NAME__reset_session` within the 64 characters that model APIs allow a tool's name. */
export const MAX_NAME_LENGTH = 44
