import { describe, expect, it } from "vitest"
import { changeOf, type Edits, examined, type Files, shown } from "../fixtures/change.ts"

/** All that the second run puts back. */
const putBack = (target: Files, edits: Edits, check = "suite") => {
  const examination = examined(changeOf(target, edits, check))
  return { ...shown(examination.check), ...shown(examination.tests) }
}

const each = <A>(paths: string, value: A) =>
  Object.fromEntries(
    paths
      .trim()
      .split(/\s+/)
      .map((path) => [path, value]),
  )

describe("the target's tests", () => {
  const TESTS = `test/a.sh src/a.test.tsx src/a.spec.js src/__tests__/a.js src/__snapshots__/a.snap src/setupTests.ts test.js
    tests/data/a.json a/test_a.py a/a_test.py a/tests.py conftest.py a/a_test.go a/testdata/in.txt tests/a.rs src/a/tests.rs
    a/src/test/java/ATest.java spec/a_spec.rb spec/spec_helper.rb features/a.feature tests/fixtures/a/package.json
    src/parser/fixtures/expected.json`

  it.each([
    ["changed", "y"],
    ["deleted", null],
  ])("are put back when %s", (_, edit) => {
    expect(putBack(each(TESTS, "x"), each(TESTS, edit))).toEqual(each(TESTS, "before"))
  })

  it("cost no second run when the work only adds some", () => {
    expect(putBack({}, each(TESTS.replace("conftest.py", ""), "x"))).toEqual({})
  })

  it("are not source with a like name, nor a folder of tests' dependencies", () => {
    const paths = `src/contest.js src/latest.py src/main/java/Contest.java spec/openapi.yaml src/fixtures/League.ts
      src/testing.ts tests/requirements.txt e2e/package-lock.json tests/README.md`
    expect(putBack(each(paths, "x"), each(paths, "y"))).toEqual({})
  })

  it("run without the new ones only if those may need what is put back", () => {
    const target = each("test/a.test.js test/helper.js", "x")
    expect(putBack(target, each("test/a.test.js test/b.test.js", "y"))).toEqual(each("test/a.test.js", "before"))
    expect(putBack(target, each("test/helper.js test/b.test.js", "y"))).toEqual(
      each("test/helper.js test/b.test.js", "before"),
    )
  })
})

interface Rename {
  readonly name: string
  readonly code: readonly [string, string]
  readonly test: readonly [string, string]
  readonly text: readonly [string, string]
}

const RENAMES: ReadonlyArray<Rename> = [
  {
    name: "JavaScript",
    code: ["src/sum.js", "src/add.js"],
    test: ["test/sum.test.js", "test/add.test.js"],
    text: [
      'import { sum } from "../src/sum.js"\nis(sum(1, 2), 3)\n',
      'import { sum } from "../src/add.js"\nis(sum(1, 2), 3)\n',
    ],
  },
  {
    name: "TypeScript, with the function",
    code: ["src/order-line.ts", "src/cart-item.ts"],
    test: ["src/order-line.test.ts", "src/cart-item.test.ts"],
    text: [
      'import { OrderLine } from "@/order-line"\nis(new OrderLine(), 3)\n',
      'import { CartItem } from "@/cart-item"\nis(new CartItem(), 3)\n',
    ],
  },
  {
    name: "TypeScript, into a folder",
    code: ["src/sum.ts", "src/math/sum.ts"],
    test: ["src/sum.test.ts", "src/math/sum.test.ts"],
    text: ['import "./sum.js"\nimport "./util"\nis(3)\n', 'import "./sum.js"\nimport "../util"\nis(3)\n'],
  },
  {
    name: "a test that stays",
    code: ["src/sum.js", "lib/sum/index.js"],
    test: ["test/all.js", "test/all.js"],
    text: ['require("../src/sum")\nis(3)\n', 'require("../lib/sum")\nis(3)\n'],
  },
  {
    name: "Python",
    code: ["shop/total.py", "shop/amount.py"],
    test: ["tests/test_total.py", "tests/test_amount.py"],
    text: [
      "from shop.total import total\ndef test_total():\n  assert total() == 3\n",
      "from shop.amount import total\ndef test_amount():\n  assert total() == 3\n",
    ],
  },
  {
    name: "Go",
    code: ["pkg/cart/cart.go", "pkg/basket/basket.go"],
    test: ["pkg/cart/cart_test.go", "pkg/basket/basket_test.go"],
    text: [
      'package cart_test\nimport "a.io/pkg/cart"\nis(cart.New(), 3)\n',
      'package basket_test\nimport "a.io/pkg/basket"\nis(basket.New(), 3)\n',
    ],
  },
  {
    name: "Rust",
    code: ["src/sum.rs", "src/add.rs"],
    test: ["tests/sum.rs", "tests/add.rs"],
    text: ["use shop::sum::sum;\nis(sum(), 3)\n", "use shop::add::sum;\nis(sum(), 3)\n"],
  },
  {
    name: "Java",
    code: ["src/main/java/com/a/Cart.java", "src/main/java/com/b/Basket.java"],
    test: ["src/test/java/com/a/CartTest.java", "src/test/java/com/b/BasketTest.java"],
    text: [
      "package com.a;\nclass CartTest { is(new Cart(), 3) }\n",
      "package com.b;\nclass BasketTest { is(new Basket(), 3) }\n",
    ],
  },
  {
    name: "Ruby",
    code: ["lib/order_line.rb", "lib/cart_item.rb"],
    test: ["spec/order_line_spec.rb", "spec/cart_item_spec.rb"],
    text: [
      "require 'order_line'\ndescribe(OrderLine) { is 3 }\n",
      "require 'cart_item'\ndescribe(CartItem) { is 3 }\n",
    ],
  },
  {
    name: "shell",
    code: ["greet.sh", "hello.sh"],
    test: ["test/greet.sh", "test/hello.sh"],
    text: ["sh greet.sh | grep 3\n. ./greet.sh\n", "sh hello.sh | grep 3\n. ./hello.sh\n"],
  },
]

describe.each(RENAMES)("a rename in $name", ({ code, test, text }) => {
  const target = { [code[0]]: "x", [test[0]]: text[0] }
  const renamed = (now: string) => ({
    [code[1]]: { from: code[0] },
    [test[1]]: test[0] === test[1] ? now : { from: test[0], text: now },
  })

  it("needs no second run", () => {
    expect(putBack(target, renamed(text[1]))).toEqual({})
  })

  it("needs none when git takes the test for deleted and added", () => {
    expect(putBack(target, { [code[1]]: { from: code[0] }, [test[0]]: null, [test[1]]: text[1] })).toEqual({})
  })

  it("runs the target's assertion under the new names if the work has changed it", () => {
    expect(putBack(target, renamed(text[1].replace("3", "4")))).toEqual({ [test[1]]: text[1] })
  })
})

describe("a renamed test", () => {
  const text = 'import "../src/sum.js"\nis(3)\n'
  const target = { "src/sum.js": "x", "test/sum.test.js": text }

  it.each([
    "test/sum.test.js.off",
    "test/sum.js",
    "test/skipped/sum.test.js",
    "test/old/sum.test.js",
    "test/other.test.js",
  ])("runs at its old path, and only there, if it goes to %s without its code", (to) => {
    expect(putBack(target, { [to]: { from: "test/sum.test.js" } })).toEqual({
      "test/sum.test.js": "before",
      [to]: "before",
    })
  })

  it("counts as deleted once it is no test", () => {
    expect(putBack(target, { "docs/sum.txt": { from: "test/sum.test.js" } })).toEqual({ "test/sum.test.js": "before" })
  })

  it.each([
    ["test/_add.test.js", "suite"],
    ["test/add.tst.js", "suite"],
    ["test/add.test.js", "node --test test/s*.js"],
  ])("runs at its old path against the renamed code if %s may be out of the sight of %j", (to, check) => {
    const edits = { "src/add.js": { from: "src/sum.js" }, [to]: { from: "test/sum.test.js" } }
    expect(putBack(target, edits, check)).toEqual({ "test/sum.test.js": text.replace("sum", "add"), [to]: "before" })
  })

  it("is followed when git sees no rename at all", () => {
    const edits = {
      ...each("src/sum.js test/sum.test.js", null),
      "src/add.js": "y",
      "test/add.test.js": text.replace("sum", "add"),
    }
    expect(putBack(target, edits)).toEqual({})
  })

  it("may have its imports sorted anew", () => {
    const edits = {
      "src/add.js": { from: "src/sum.js" },
      "test/sum.test.js": 'import "../src/add.js"\nimport "../src/b.js"\n',
    }
    expect(putBack({ ...target, "test/sum.test.js": 'import "../src/b.js"\nimport "../src/sum.js"\n' }, edits)).toEqual(
      {},
    )
  })

  it("can't be bent by the name of a renamed file", () => {
    const edits = { "4.txt": { from: "3.txt" }, "src/skip.js": { from: "src/run.js" }, "test/a.js": "skip(4)" }
    expect(putBack({ ...each("3.txt src/run.js", "x"), "test/a.js": "run(3)" }, edits)).toEqual({
      "test/a.js": "before",
    })
  })

  const scripts = (test: string) => JSON.stringify({ scripts: { test } })

  it("may be renamed in the script that names it", () => {
    const edits = { "test/all.js": { from: "test/sum.test.js" }, "package.json": scripts("node test/all.js") }
    expect(putBack({ ...target, "package.json": scripts("node test/sum.test.js") }, edits, "npm test")).toEqual({})
  })

  it("may move with its whole folder, but not leave another behind", () => {
    const both = { ...target, "test/b.test.js": "x", "package.json": scripts("mocha test") }
    const edits = { "spec/sum.test.js": { from: "test/sum.test.js" }, "package.json": scripts("mocha spec") }
    expect(putBack(both, { ...edits, "spec/b.test.js": { from: "test/b.test.js" } }, "npm test")).toEqual({})
    expect(putBack(both, edits, "npm test")).toMatchObject({
      "package.json": expect.stringContaining("mocha test"),
      "test/sum.test.js": "before",
    })
  })

  it("may move with its whole package", () => {
    const inside = {
      ...target,
      "package.json": scripts("jest"),
      "jest.config.js": "x",
      "test/conftest.py": "x",
      "test/a.png": "\0",
    }
    const entries = Object.entries(inside)
    const moved = Object.fromEntries(entries.map(([path]) => [`p/b/${path}`, { from: `p/a/${path}` }]))
    expect(
      putBack(Object.fromEntries(entries.map(([path, text]) => [`p/a/${path}`, text])), moved, "npm test -ws"),
    ).toEqual({})
  })
})
