import { expect, test } from "vitest"
import { inert, inertComment } from "./inert.ts"

const shown = (text: string) => text.replaceAll("\u200b", "·")

test.each([
  ["Ask @ada, (@dev/all) and *a*@bob", "Ask @·ada, (@·dev/all) and *a*@·bob"],
  ["Fixes #12, closes dev/shop#3, erledigt !4 and GH-5", "Fixes #·12, closes dev/shop#·3, erledigt !·4 and GH-·5"],
  ["Fixes #**12** and [it](https://x.test/a/b/issues/6)", "Fixes #·**12** and [it](https://x.test/a/b/issues·/6)"],
  ["Closes https://x.test/a/b/pull/7", "Closes https://x.test/a/b/pull·/7"],
  ["<!-- muster:status --><img src=x></p>", "<·!-- muster:status --><·img src=x><·/p>"],
  ["&#64;ada &commat;ada", "&·#·64;ada &·commat;ada"],
  ["![](https://x.test/a.png)\n[//]: # (hidden)", "!·[](https://x.test/a.png)\n[//]·: # (hidden)"],
  ["Done [skip ci] [CI SKIP]\n\nskip-checks: true", "Done [·skip ci] [·CI SKIP]\n\nskip-·checks: true"],
  ["#\u00001 @\u202eada\r\n\u{e0041}", "#·1 @·ada\n"],
])("%j is made inert, once", (text, expected) => {
  expect(shown(inert(text))).toBe(expected)
  expect(inert(inert(text))).toBe(inert(text))
})

test("plain Markdown, addresses and code stay as they are", () => {
  const text =
    "# Tax\n\n- a < b && c\n- ada@example.com, [docs](https://x.test/a?b=1&c=2#top)\n\n```sh\n\tnpm test 👩‍💻\n```"
  expect(inert(text)).toBe(text)
})

test("a comment keeps its links to pull requests", () => {
  expect(shown(inertComment("In #3, https://x.test/a/b/pull/3, @ada"))).toBe("In #3, https://x.test/a/b/pull/3, @·ada")
})
