import { expect, test } from "vitest"
import { parseAdditions } from "./commits.ts"
import { addressOf } from "./remote.ts"

test("every way to write a remote gives one address, without its password", () => {
  const urls = [
    "git@Example.com:team/shop.git",
    "https://me:p@ss@example.com/team/shop/",
    "ssh://git@example.com:22/team/shop.git",
  ]
  expect(urls.map(addressOf)).toEqual(Array(3).fill("example.com/team/shop"))
  expect(["/srv/shop.git", "file:///srv/shop"].map(addressOf)).toEqual(["/srv/shop", "/srv/shop"])
})

test("no line of a file or a message can pass for git's own, and a merge adds only what no parent had", () => {
  const log = [
    ...[
      "\0Add it",
      "diff --git a/x b/x",
      "\0",
      "",
      "diff --git a/a b b/a b",
      "--- a/a b",
      "+++ b/a b\t",
      "@@ -1 +1,3 @@",
    ],
    ...[
      "-old",
      "+++ b/decoy",
      "+\0diff x",
      "+new",
      "\0Merge",
      "\0",
      "diff --cc c",
      "+++ b/c",
      "@@@ -1 -1 +1,2 @@@",
      " +theirs",
      "++both",
    ],
  ]
  expect(parseAdditions(log.join("\n"))).toEqual([
    { path: "(commit message)", text: "Add it\ndiff --git a/x b/x\n\n" },
    { path: "a b", text: "++ b/decoy\n\0diff x\nnew\n" },
    { path: "(commit message)", text: "Merge\n\n" },
    { path: "c", text: "both\n" },
  ])
})
