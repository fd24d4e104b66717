import { describe } from "vitest"
import { describeWithTmux } from "../support/suite.ts"
import { setStage } from "./stage.ts"
import { connectionTests } from "./views/connection.ts"
import { fleetTests } from "./views/fleet.ts"
import { historyTests } from "./views/history.ts"
import { oneWorkerTests } from "./views/oneWorker.ts"
import { workerTests } from "./views/worker.ts"

describeWithTmux("the dashboard with long and untidy work", async () => {
  const stage = await setStage()
  describe("a worker", () => workerTests(stage))
  describe("the connection", () => connectionTests(stage))
  describe("the fleet", () => fleetTests(stage))
  describe("history", () => historyTests(stage))
  describe("one worker's life", () => oneWorkerTests(stage))
})
