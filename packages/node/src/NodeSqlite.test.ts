import type { Database } from "@muster/core/system/Sqlite"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { expect, onTestFinished, test } from "vitest"
import { openDatabase } from "./NodeSqlite.ts"

const twoConnections = () => {
  const folder = mkdtempSync(`${tmpdir()}/muster-sqlite-`)
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const [mine, other] = [openDatabase(`${folder}/a.db`), openDatabase(`${folder}/a.db`)]
  mine.exec("CREATE TABLE t (x UNIQUE)")
  return { mine, other }
}

test.each<[string, string, (database: Database) => unknown]>([
  ["a write", "BEGIN IMMEDIATE", (database) => database.run("INSERT INTO t VALUES (?)", 1)],
  ["a write with rows", "BEGIN IMMEDIATE", (database) => database.all("INSERT INTO t VALUES (?) RETURNING 1", 1)],
  ["a read", "BEGIN EXCLUSIVE", (database) => database.all("SELECT x FROM t")],
  ["a commit", "BEGIN; SELECT count(*) FROM t", (database) => database.exec("BEGIN; INSERT INTO t VALUES (1); COMMIT")],
])("after %s has met a lock, later writes are stored and nobody is locked out", (_, lock, meet) => {
  const { mine, other } = twoConnections()
  mine.all("SELECT x FROM t")
  other.exec(lock)
  expect(() => meet(mine)).toThrow(expect.objectContaining({ isPassing: true }))
  other.exec("ROLLBACK")

  mine.run("INSERT INTO t VALUES (? + 0)", 2)
  other.exec("INSERT INTO t VALUES (3)")
  expect(other.all("SELECT x FROM t")).toEqual([[2], [3]])
})

test("a write that breaks a rule is a lasting fault", () => {
  const { mine } = twoConnections()
  expect(() => mine.exec("INSERT INTO t VALUES (1), (1)")).toThrow(expect.objectContaining({ isPassing: false }))
})
