import { FIXTURES, isFixture, type Matcher, matcher } from "../paths.ts"

const JS = "{js,jsx,cjs,mjs,ts,tsx,cts,mts}"

/** Tests that stand alone: no other file is compiled with one, or relies on it. */
const CASES = [
  `*.{test,spec,cy,e2e,e2e-spec,test-d}.${JS}`,
  "test_*.{py,rb,sh}",
  "*_test.{py,rb,sh}",
  "*_spec.rb",
  "*.bats",
]

const TESTS = [
  "{test,tests,__tests__,e2e,cypress,integration-tests,integration_tests,testFixtures,androidTest,integrationTest}/",
  "{__snapshots__,__mocks__,__fixtures__,testdata,test-data,test_data,testutil,testutils,test-utils,test_utils}/",
  "/fixtures/",
  "**/fixtures/**/*.{json,jsonl,txt,yaml,yml,csv,xml,html,out,expected}",
  `**/spec/**/*.{rb,${JS.slice(1)}`,
  "**/spec/{fixtures,support,cassettes}/",
  "**/features/{step_definitions,steps,support}/*.{rb,py}",
  ...CASES,
  `*{_test,-test}.${JS}`,
  "*_test.{go,rs,c,cc,cpp}",
  "test_*.{c,cc,cpp}",
  "*.{snap,ambr,golden,feature}",
  `*.{test,spec}.*-snapshots/`,
  `{test,tests,setupTests,test-utils,test-helpers,testUtils,test-setup,jest.setup,vitest.setup}.${JS}`,
  "{test,tests,conftest}.py",
  "{test,tests}.{rb,rs,c}",
  "!**/{scripts,bin}/test.*",
]

/** Where a folder of tests has dependencies of its own. */
const isDependencies = matcher([
  "{package.json,package-lock.json,pnpm-lock.yaml,*.lock,go.mod,go.sum,Cargo.toml,pyproject.toml,Gemfile,pom.xml}",
  "{*requirements*.{txt,in},*.gradle,*.gradle.kts}",
  "README*",
  ...FIXTURES.map((folder) => `!${folder}`),
])

/** Tests, with their snapshots, fixtures and helpers. */
export const makeIsTest = (ofUser: ReadonlyArray<string>): Matcher => {
  const isListed = matcher([...TESTS, "!{node_modules,vendor}/", ...ofUser])
  const known = new Map<string, boolean>()
  return (path) => {
    if (!known.has(path)) known.set(path, isListed(path) && !isDependencies(path))
    return known.get(path) === true
  }
}

export const standsAlone: Matcher = matcher([...CASES, "*.snap"])

const TURNS_OFF: ReadonlyArray<readonly [RegExp, RegExp]> = [
  [/\.[cm]?[jt]sx?$/, /\b(describe|context|suite|it|test)\.only\b|^[ \t]{0,40}f(describe|it)\(|process\.exit\(0?\)/m],
  [/\.py$/, /\b(os\._exit|pytest\.exit|load_tests|pytest_plugins)\b|^sys\.exit\(|^raise .{0,20}Skip/m],
  [/_test\.go$/, /^func (TestMain|init)\(/m],
  [/\.rb$/, /^[ \t]{0,40}(fit|fdescribe|fcontext|exit!?|at_exit|RSpec\.configure)\b|:focus\b|\bfocus: true/m],
]

/** What, in this new test, could keep the others from running. */
export const switchesFor = (path: string): RegExp | undefined =>
  isFixture(path) ? undefined : TURNS_OFF.find(([name]) => name.test(path))?.[1]

const PASSING = '"""Stands in for a new test."""\n\n\ndef test_nothing() -> None:\n    """Pass."""\n'

/** What takes a new test's place where its absence would fail: pytest wants one test, and Rust each module. */
export const standInFor = (path: string): string | undefined => {
  if (/\.rs$|(^|\/)__init__\.py$/.test(path)) return path.endsWith(".rs") ? "\n" : ""
  return path.endsWith(".py") && standsAlone(path) ? PASSING : undefined
}
