/**
 * JavaScript for Automation, run by `osascript`. It is constant: the request comes as JSON on standard input, so
 * nobody's text is ever code, or shows in `ps`. The answer is JSON too.
 */
export const ITERM_SCRIPT = `
const PANES_PER_TAB = 4
const app = Application("com.googlecode.iterm2")

// A session can end between being listed and being asked, which is error -1728 or -1719.
function ifThere(ask) {
  try {
    return ask()
  } catch (error) {
    if (error.errorNumber === -1728 || error.errorNumber === -1719) return undefined
    throw error
  }
}

// Asking iTerm2 for its windows would start it. Sessions are held by id, since their places shift.
function allTabs() {
  if (!app.running()) return []
  return app.windows().flatMap((window) =>
    (ifThere(() => window.tabs()) || []).map((tab) => {
      const ids = ifThere(() => tab.sessions.id()) || []
      return { window, tab, panes: ids.map((id) => ({ id, window, tab, session: tab.sessions.byId(id) })) }
    }))
}

const allPanes = () => allTabs().flatMap((tab) => tab.panes)
const variable = (pane, name) => ifThere(() => pane.session.variable({ named: name })) || ""

function withPane(id, act) {
  const pane = allPanes().find((other) => other.id === id)
  return pane !== undefined && ifThere(() => (act(pane), true)) === true
}

// The tab that last got a worker of the project. While input is broadcast, a write goes to other sessions of the same
// window too, and scripting can't tell when that is. So no worker joins a window in which a person has a shell.
function tabWithRoom(project) {
  const lastOpened = (tab) => Math.max(0, ...tab.panes.map((pane) =>
    variable(pane, "user.musterProject") === project ? Number(variable(pane, "user.musterOpened")) : 0))
  const tabs = allTabs()
  const hasOnlyWorkers = ({ window }) =>
    tabs.every((tab) => tab.window !== window || tab.panes.every((pane) => variable(pane, "user.musterPid")))
  return tabs
    .filter((tab) => tab.panes.length < PANES_PER_TAB && lastOpened(tab) && hasOnlyWorkers(tab))
    .sort((a, b) => lastOpened(b) - lastOpened(a))[0]
}

// The contents start with the scrollback, and a line that wrapped is one line in them.
function screenOf(session) {
  const [rows, columns] = [session.rows(), session.columns()]
  const row = new RegExp(".{1," + columns + "}", "gu")
  const lines = session.contents().replace(/\\n$/, "").split("\\n").slice(-rows)
  return lines.flatMap((line) => line.trimEnd().match(row) || [""]).slice(-rows).join("\\n")
}

// Two columns, then the left one halved, then the right one.
function split(panes, command) {
  if (panes.length === 1) return panes[0].session.splitVerticallyWithDefaultProfile({ command })
  return panes[panes.length === 2 ? 0 : 2].session.splitHorizontallyWithDefaultProfile({ command })
}

function newWindow(command) {
  const session = app.createWindowWithDefaultProfile({ command }).currentSession()
  ifThere(() => {
    session.columns = 200
    session.rows = 50
  })
  return session
}

const operations = {
  open({ command, layout, project }) {
    const tab = layout === "new" ? undefined : tabWithRoom(project)
    return ifThere(() => (tab ? split(tab.panes, command) : newWindow(command)).id()) || ""
  },
  label: ({ id, name, project, pid }) =>
    withPane(id, ({ session }) => {
      session.setVariable({ named: "user.musterPid", to: String(pid) })
      session.setVariable({ named: "user.musterProject", to: project })
      session.setVariable({ named: "user.musterOpened", to: String(Date.now()) })
      session.name = name
    }),
  list: () =>
    allPanes()
      .map((pane) => ({
        id: pane.id,
        pid: Number(variable(pane, "user.musterPid") || variable(pane, "pid")),
        title: variable(pane, "terminalWindowName"),
      }))
      .filter((pane) => pane.pid > 0),
  write: ({ id, text }) => withPane(id, ({ session }) => session.write({ text, newline: false })),
  capture({ ids }) {
    const panes = allPanes()
    return ids.map((id) => {
      const pane = panes.find((other) => other.id === id)
      return (pane && ifThere(() => screenOf(pane.session))) || ""
    })
  },
  select: ({ id }) =>
    withPane(id, ({ window, tab, session }) => {
      session.select()
      tab.select()
      window.select()
      app.activate()
    }),
  close: ({ id }) => withPane(id, ({ session }) => session.close()),
}

function run() {
  const input = $.NSFileHandle.fileHandleWithStandardInput.readDataToEndOfFile
  const request = JSON.parse($.NSString.alloc.initWithDataEncoding(input, $.NSUTF8StringEncoding).js)
  return JSON.stringify(operations[request.operation](request))
}
`
