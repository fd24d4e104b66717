import { StrictMode } from "react"
import { createRoot } from "react-dom/client"
import { takeTokenFromLink } from "./api/token.ts"
import { pairFromLink } from "./devices/pairing.ts"
import { ignoreDoubleClicks } from "./lib/doubleClicks.ts"
import { connect } from "./live/connect.ts"
import { App } from "./shell/App.tsx"
import { followTheme } from "./shell/theme.ts"
import "./styles/index.css"

takeTokenFromLink()
followTheme()
ignoreDoubleClicks()
void pairFromLink().then(connect)

const root = document.getElementById("root")
if (root !== null) {
  createRoot(root).render(
    <StrictMode>
      <App />
    </StrictMode>,
  )
}
