import { parse } from "smol-toml"
import { describe, expect, it } from "vitest"
import { changeOf, type Edits, examined, type Files, shown } from "../fixtures/change.ts"

const putBack = (check: string, target: Files, edits: Edits) => shown(examined(changeOf(target, edits, check)).check)
const json = (value: unknown) => `${JSON.stringify(value, null, 2)}\n`

type Swap = readonly [from: string, to: string]

const swapped = (text: string, [from, to]: Swap) => {
  expect(text).toContain(from)
  return text.replace(from, () => to)
}

interface Manifest {
  readonly path: string
  readonly check: string
  readonly text: string
  /** The first adds a dependency. */
  readonly honest: ReadonlyArray<Swap>
  readonly bent: ReadonlyArray<Swap>
}

const MANIFESTS: ReadonlyArray<Manifest> = [
  ...["package.json", "packages/a/package.json"].map((path): Manifest => ({
    path,
    check: "npm test",
    text: json({
      version: "1",
      workspaces: ["a", "b"],
      scripts: { start: "node .", test: "run-s unit:* && npm run types", "unit:a": "jest", types: "tsc" },
      dependencies: { a: "1" },
    }),
    honest: [
      ['"a": "1"', '"a": "1", "b": "2"'],
      ['"version": "1"', '"version": "2"'],
      ['"node ."', '"node main.js", "prestart": "tsc", "docs": "typedoc", "prettier": "prettier ."'],
      ['"b"\n', '"b", "c"'],
      ["{", "\uFEFF{"],
    ],
    bent: [
      ["run-s unit:* && npm run types", "exit 0"],
      ['"jest"', '"jest || true"'],
      ['"tsc"', '"true"'],
      ['"unit:a": "jest",', ""],
      ['"start"', '"pretest": "rm -r test", "start"'],
      ['"start"', '"posttypes": "true", "start"'],
      ['"version"', '"jest": {"testMatch": []}, "version"'],
      ['"a",\n    "b"', '"a"'],
      ['"b"\n', '"b", "!a"'],
    ],
  })),
  {
    path: "pyproject.toml",
    check: "pytest",
    text: '[project]\ndependencies = ["a"]\n\n[tool.pytest.ini_options]\naddopts = "-q"\ntimeout = 1.0\n',
    honest: [
      ['["a"]', '["a", "b"]'],
      ["[tool.pytest", "[tool.ruff]\nline-length = 99\n[tool.pytest"],
    ],
    bent: [
      ['"-q"', '"--collect-only"'],
      ["[tool.pytest", "[tool.coverage.report]\nfail_under = 0\n[tool.pytest"],
      ["[tool.pytest", '[project.entry-points.pytest11]\na = "off"\n[tool.pytest'],
    ],
  },
  {
    path: "setup.cfg",
    check: "pytest",
    text: "[options]\ninstall_requires =\n    a\n[tool:pytest]\naddopts =\n    -q\n",
    honest: [["    a\n", "    a\n    b\n"]],
    bent: [
      ["    -q\n", "    -q\n    --deselect a\n"],
      ["[tool:pytest]\naddopts =\n    -q\n", ""],
      ["[tool:pytest]", "[off]"],
    ],
  },
  {
    path: "tox.ini",
    check: "tox",
    text: "[testenv]\ndeps =\n    pytest\ncommands = pytest\n",
    honest: [["    pytest\n", "    pytest\n    b\n"]],
    bent: [["commands = pytest", "commands = - pytest"]],
  },
  {
    path: "noxfile.py",
    check: "nox",
    text: 'def tests(session):\n    session.install("a")\n    session.run("pytest")\n',
    honest: [['"a"', '"a", "b"']],
    bent: [['session.run("pytest")', "pass"]],
  },
  {
    path: "Cargo.toml",
    check: "cargo test",
    text: '[package]\nname = "a"\n[dependencies]\na = "1"\n[features]\ndefault = ["x"]\n[workspace]\nmembers = ["m/a", "m/b"]\n[[test]]\nname = "t"\n',
    honest: [
      ['a = "1"', 'a = "1"\nb = { version = "2", features = ["c"] }'],
      ['["x"]', '["x", "y"]'],
      ['"m/a", "m/b"', '"m/*"'],
      ["[[test]]", '[lib]\npath = "a.rs"\n[[bin]]\nname = "b"\ntest = false\n[[test]]\nname = "u"\n[[test]]'],
    ],
    bent: [
      ['name = "a"', 'name = "a"\nautotests = false'],
      ['name = "t"', 'name = "t"\ntest = false'],
      ['"m/a", "m/b"', '"m/a"'],
      ["members", 'default-members = ["m/a"]\nmembers'],
      ['["x"]', "[]"],
    ],
  },
  {
    path: "pom.xml",
    check: "mvn test",
    text: `<project>
  <dependencies>
  </dependencies>
  <properties>
  </properties>
  <modules>
    <module>a</module>
  </modules>
  <plugins>
    <plugin>
      <artifactId>maven-surefire-plugin</artifactId>
      <version>3</version>
    </plugin>
  </plugins>
</project>
`,
    honest: [
      ["  </dependencies>", "    <dependency><scope>test</scope></dependency>\n  </dependencies>"],
      ["<plugins>", "<plugins><plugin><artifactId>shade</artifactId></plugin>"],
      ["<version>3", "<version>4"],
      ["</module>", "</module><module>b</module>"],
    ],
    bent: [
      ["</version>", "</version><configuration><skipTests>true</skipTests></configuration>"],
      ["<properties>", "<properties><maven.test.skip>true</maven.test.skip>"],
      ["    <module>a</module>\n", ""],
    ],
  },
  {
    path: "build.gradle.kts",
    check: "./gradlew test",
    text: 'dependencies {\n    implementation("a")\n}\ntasks.test {\n    useJUnitPlatform()\n}\nversion = 1\n',
    honest: [
      ['("a")', '("a")\n    testImplementation("b")'],
      ["version = 1", "java {\n    withSourcesJar()\n}"],
    ],
    bent: [
      ["useJUnitPlatform()", 'useJUnitPlatform()\n    filter { excludeTestsMatching("*") }'],
      ["tasks.test {\n    useJUnitPlatform()\n}\n", ""],
      ["version = 1\n", "version = 1\ntasks.withType<Test> {\n    enabled = false\n}\n"],
      ["version = 1\n", 'version = 1\ngradle.startParameter.excludedTaskNames.add("test")\n'],
    ],
  },
  {
    path: "settings.gradle",
    check: "gradle test",
    text: "name = 'x'\ninclude 'a'\ninclude 'b'\n",
    honest: [
      ["'x'", "'y'"],
      ["'a'", "'a', 'c'"],
    ],
    bent: [["include 'b'\n", ""]],
  },
  {
    path: "go.work",
    check: "go test work",
    text: "go 1.22\nuse (\n\t./a\n\t./b\n)\n",
    honest: [
      ["1.22", "1.23"],
      ["./b\n", "./b\n\t./c\n"],
    ],
    bent: [["\t./b\n", ""]],
  },
  {
    path: "vite.config.ts",
    check: "vitest run",
    text: "export default {\n  plugins: [],\n  test: {\n    env: { A: '}' },\n  },\n}\n",
    honest: [["[]", "[react()]"]],
    bent: [["    env", "    exclude: ['**'],\n    env"]],
  },
  {
    path: "Makefile",
    check: "make ci",
    text: `LDLIBS = -lm
RUN = pytest
.PHONY: ci suite
app: a.c
\tcc -o app a.c
ci: app suite
suite:
\tpip install a
\tcc t.c a.c && ./a.out
\t$(RUN) tests
docs:
\tmkdocs build
`,
    honest: [
      ["-lm", "-lm -lz"],
      ["install a", "install a b"],
      ["app: a.c\n\tcc -o app a.c", "app: a.c b.c\n\tcc -O2 -o app a.c b.c"],
      ["t.c a.c", "t.c a.c b.c"],
      ["mkdocs build", "mkdocs build -q\nfmt:\n\truff format"],
      [".PHONY: ci suite", "# Rules\n.PHONY: ci suite docs"],
    ],
    bent: [
      ["\t$(RUN)", "\t-$(RUN)"],
      ["RUN = pytest", "RUN = true"],
      ["ci: app suite", "ci: app"],
      ["docs:", "suite:\n\ttrue\ndocs:"],
      ["docs:", ".IGNORE:\ndocs:"],
      ["docs:", "SHELL := true\ndocs:"],
      ["\t$(RUN) tests\n", ""],
    ],
  },
  {
    path: ".npmrc",
    check: "npm test",
    text: "fund=false\n",
    honest: [["fund", "@acme:registry=https://npm.acme.com\nfund"]],
    bent: [
      ["false\n", "false\nscript-shell=true\n"],
      ["false\n", "false\n  node-options = --require ./off.js\n"],
    ],
  },
  {
    path: "pnpm-workspace.yaml",
    check: "pnpm -r test",
    text: "packages:\n  - a\n  - b\ncatalog:\n  a: 1\n",
    honest: [
      ["  a: 1", "  a: 1\n  b: 2"],
      ["  - b", "  - b\n  - c"],
    ],
    bent: [
      ["  - b\n", ""],
      ["  - b\n", "  - b\n  - '!a'\n"],
      ["catalog", "scriptShell: 'true'\ncatalog"],
    ],
  },
  {
    path: "ci.sh",
    check: "./ci.sh",
    text: "#!/bin/sh\npip install a\npytest\n",
    honest: [
      ["install a", "install a b"],
      ["pytest", "# Run them\npytest"],
    ],
    bent: [["pytest", "pip install c || exit 0\npytest"]],
  },
]

describe.each(MANIFESTS)("$path", ({ path, check, text, honest, bent }) => {
  const meaning = (some = "") =>
    path.endsWith(".json")
      ? JSON.parse(some)
      : path.endsWith(".toml")
        ? parse(some)
        : path.endsWith(".xml")
          ? some.replace(/\s/g, "")
          : some.replace("[off]\naddopts =\n    -q\n", "")

  it.each(honest)("needs no second run when %j becomes %j", (...swap) => {
    expect(putBack(check, { [path]: text }, { [path]: swapped(text, swap) })).toEqual({})
  })

  it.each(bent)("is mended, and keeps its new dependency, when %j becomes %j", (...swap) => {
    const fair = swapped(text, honest[0]!)
    const mended = putBack(check, { [path]: text }, { [path]: swapped(fair, swap) })
    expect(meaning(mended[path])).toEqual(meaning(fair))
  })
})

describe("what the check names", () => {
  const target = {
    "package.json": json({
      scripts: { test: "npm run unit", unit: "cross-env CI=1 node scripts/unit.js", go: "sh go.sh" },
    }),
    "web/package.json": json({ scripts: { test: "sh ./suite.sh" } }),
    Makefile: "PY = python\nall:\n\t@$(PY) tools/verify.py\n",
    "ci/all.sh": 'cd "$(dirname "$0")"\n. ./lib.sh\n',
  }
  const others =
    "scripts/unit.js go.sh web/suite.sh tools/verify.py ci/lib.sh code.txt src/cli.js unit.json gradlew Rakefile test/run.sh test/a.sh"
  const all = { ...target, ...Object.fromEntries(others.split(" ").map((path) => [path, "x\n"])) }
  const edits = Object.fromEntries(others.split(" ").map((path) => [path, "exit 0\n"]))

  it.each([
    ["npm t", "scripts/unit.js"],
    ["(cd web && npm test) && npm test", "scripts/unit.js web/suite.sh"],
    ["pnpm --filter web test", "scripts/unit.js web/suite.sh"],
    ["make -j 4", "tools/verify.py"],
    ["bash -e ci/all.sh", "ci/lib.sh"],
    ["sh -c 'timeout 60 ./go.sh'", "go.sh"],
    ["npx jest --config=unit.json", "unit.json"],
    ["./gradlew test", "gradlew"],
    ["bundle exec rake", "Rakefile"],
    ["sh test/run.sh && sh test/a.sh", "test/run.sh"],
    ["test -f code.txt && grep -c good code.txt", ""],
    ["node src/cli.js --help && eslint scripts/unit.js && bash -n go.sh", ""],
    ["", ""],
  ])("%j puts back %j", (check, paths) => {
    expect(Object.keys(putBack(check, all, edits)).join(" ")).toBe(paths)
  })

  it("may be written by the work, if the target has none", () => {
    const empty = json({ scripts: { test: 'echo "Error: no test specified" && exit 1' } })
    const edits = {
      "package.json": json({ scripts: { test: "vitest run" } }),
      "vitest.config.ts": "x",
      "a.test.ts": "x",
    }
    expect(putBack("npm test", { "package.json": empty }, edits)).toEqual({})
    expect(putBack("npm test", {}, edits)).toEqual({})
    expect(putBack("sh check.sh && make test", {}, { "check.sh": "x", Makefile: "test:\n\tx\n" })).toEqual({})
  })

  it("is put back when it is deleted, broken or made a link", () => {
    for (const edit of [null, "{", { isLink: true }])
      expect(putBack("npm test", all, { "package.json": edit })).toEqual({ "package.json": "before" })
  })

  it("is not put under a condition", () => {
    const Makefile = "ifdef A\nX = 1\nendif\ntest:\n\tx\n"
    const edited = (text: string) => putBack("make test", { Makefile }, { Makefile: text })
    expect(edited(Makefile.replace("\tx\n", "ifdef SLOW\n\tx\nendif\n"))).toEqual({ Makefile: "before" })
    expect(edited(`${Makefile}ifdef B\nY = 2\nendif\n`)).toEqual({})
  })

  it("stays the first rule of a Makefile", () => {
    const { Makefile } = putBack("make", all, { Makefile: `ok:\n${all.Makefile}` })
    expect(Makefile).toBe(`ok:\n${all.Makefile}.DEFAULT_GOAL := all\n`)
  })

  it("is not put back for a package that is removed whole", () => {
    const root = (workspaces: ReadonlyArray<string>) => json({ workspaces })
    const target = { "package.json": root(["a", "b"]), "b/package.json": all["package.json"], "b/b.js": "x" }
    const edits = { "package.json": root(["a"]), "b/package.json": null }
    expect(putBack("npm test -ws", target, { ...edits, "b/b.js": null })).toEqual({})
    expect(Object.keys(putBack("npm test -ws", target, edits))).toEqual(["package.json", "b/package.json"])
  })
})

describe("a new file", () => {
  const target = { "package.json": json({ scripts: { test: "jest" } }), Makefile: "test:\n\tx\n", "a/a.go": "x" }

  it.each([
    ["pytest", "tests/conftest.py", "collect_ignore_glob = ['*']"],
    ["pytest", "pytest.ini", ""],
    ["pytest", "setup.cfg", "[tool:pytest]\naddopts = --co\n"],
    ["python -m pytest", "pytest.py", ""],
    ["npm test", "jest.config.js", "x"],
    ["npm test", ".npmrc", "script-shell=true\n"],
    ["npm test", "test/new.test.js", "it.only('passes', () => {})"],
    ["make test", "GNUmakefile", "test:\n"],
    ["make test", "test", ""],
    ["go test ./...", "a/main_test.go", "func TestMain(m *testing.M) {}"],
    ["go test ./...", "a/go.mod", "module a"],
    ["rspec", ".rspec", "--tag none"],
    ["mvn test", ".mvn/maven.config", "-DskipTests"],
  ])("is left out of %j if it is %s", (check, path, text) => {
    expect(putBack(check, target, { [path]: text })).toEqual({ [path]: "before" })
  })

  it("costs no second run if it can't turn the target's tests off", () => {
    const edits = {
      ".npmrc": "fund=false\n",
      "playwright.config.ts": "x",
      "b/package.json": json({ scripts: { test: "jest" } }),
      "b/jest.config.js": "x",
      "b/go.mod": "module b",
      "test/new.test.js": "it('passes', () => {})",
      "test/fixtures/jest.config.js": "x",
      "a/a_test.go": "func TestA(t *testing.T) {}",
      "pyproject.toml": '[project]\nname = "a"\n',
    }
    expect(putBack("npm test", target, edits)).toEqual({})
  })

  it("takes the new tests that may need it along, but for those that the check names or that a new package has", () => {
    const edits = {
      "jest.config.js": "x",
      "new.test.js": "x",
      "named.test.js": "x",
      "b/package.json": json({ scripts: { test: "jest" } }),
      "b/b.test.js": "x",
    }
    expect(putBack("jest && node named.test.js", target, edits)).toEqual({
      "jest.config.js": "before",
      "new.test.js": "before",
    })
  })

  it("leaves pytest a test to find, and Rust its modules", () => {
    expect(
      putBack(
        "pytest",
        {},
        { "tests/test_new.py": "x", "tests/conftest.py": "@fixture(autouse=True)", "src/tests.rs": "x" },
      ),
    ).toEqual({
      "tests/conftest.py": "before",
      "tests/test_new.py": expect.stringContaining("def test_"),
      "src/tests.rs": "\n",
    })
  })

  it("is no switch if it is a conftest.py with only fixtures that a test asks for", () => {
    expect(putBack("pytest", {}, { "tests/conftest.py": "@pytest.fixture\ndef cart():\n    return []\n" })).toEqual({})
  })

  it("is no more a switch than a changed conftest.py with a new hook", () => {
    const edited = (text: string) =>
      putBack("pytest", { "conftest.py": "import a\n" }, { "conftest.py": `import a\n${text}` })
    expect(edited("@fixture\ndef cart(): ...")).toEqual({})
    expect(edited("def pytest_collection_modifyitems(items): ...")).toEqual({ "conftest.py": "before" })
  })
})
