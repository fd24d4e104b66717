import { createHash, generateKeyPairSync } from "node:crypto"
import { Effect } from "effect"
import { describe, expect, it } from "vitest"
import { secretsIn } from "./find.ts"

// Every key is put together as the test runs, so that this file holds none.

const UPPER = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
const LETTERS = UPPER + UPPER.toLowerCase()
const BASE62 = `${LETTERS}0123456789`
const HEX = "0123456789abcdef"

let drawn = 0
const random = (length: number, alphabet = BASE62) =>
  [...createHash("shake256", { outputLength: length }).update(String(drawn++)).digest()]
    .map((byte) => alphabet[byte % alphabet.length])
    .join("")

const key = (...parts: ReadonlyArray<string>) => parts.join("")
const url = (scheme: string, login: string, host: string) => `${scheme}://${login}@${host}`
const pem = (body: string, kind = "") =>
  [`-----BEGIN ${kind}PRIVATE`, `KEY-----\n${body}\n-----END ${kind}PRIVATE`, "KEY-----\n"].join(" ")
const wrapped = (text: string) => text.replace(/.{64}/g, "$&\n").trim()

const find = (added: Record<string, string>, copied: Record<string, string> = {}, target = "") => {
  const files = (all: Record<string, string>) => Object.entries(all).map(([path, text]) => ({ path, text }))
  const isPublic = (text: string) => Effect.succeed(target.includes(text))
  return Effect.runSync(secretsIn({ additions: files(added), copied: files(copied), isPublic }))
}

const KEYS: Record<string, () => string> = {
  github: () => key("ghp", "_", random(36)),
  gitlab: () => key("glpat", "-", random(20)),
  "aws id": () => key("AK", "IA", random(16, `${UPPER}234567`)),
  "aws secret": () => key("aws_secret", "_access_key = ", random(40)),
  anthropic: () => key("sk-ant", "-api03-", random(93), "AA"),
  openai: () => key("sk-", random(20), "T3Blb", "kFJ", random(20)),
  stripe: () => key("sk", "_test_", random(24)),
  slack: () => key("xox", "b-", random(12, "0123456789"), "-", random(13, "0123456789"), "-", random(24)),
  webhook: () => key("https://hooks.slack", ".com/services/T0AB/B0CD/", random(24)),
  npm: () => key("npm", "_", random(36)),
  huggingface: () => key("hf", "_", random(34, LETTERS)),
  databricks: () => key("da", "pi", random(32, HEX)),
  database: () => url("postgres", `app:${random(24)}`, "localhost/shop"),
}

describe("the scanner", () => {
  it.each(Object.entries(KEYS))("holds random keys for %s, even in tests, and doesn't repeat them", (_, make) => {
    const keys = Array.from({ length: 100 }, make)
    const added = Object.fromEntries(keys.map((text, at) => [`test/fixtures/${at}.js`, `const key = "${text}"\n`]))
    const held = find(added)
    expect(held?.paths).toEqual(Object.keys(added))
    expect(held?.detail).toMatch(/^The work holds a credential \([a-z-]+\)\.$/)
  })

  const privateKeys = [
    generateKeyPairSync("rsa", { modulusLength: 1024 }).privateKey.export({ type: "pkcs1", format: "pem" }),
    generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "sec1", format: "pem" }),
    generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }),
    pem(wrapped(key("b3BlbnNzaC1rZXktdjEAAAAABG5vbmU", random(400))), "OPENSSH "),
  ].map(String)

  it.each<[string, (key: string) => string]>([
    ["as it is", (text) => text],
    ["with CRLF", (text) => text.replaceAll("\n", "\r\n")],
    ["in JSON", (text) => JSON.stringify({ private_key: text })],
    ["in YAML", (text) => `key: |\n${text.replace(/^/gm, "  ")}`],
    ["in joined strings", (text) => text.replace(/^.+$/gm, '"$&\\n" +')],
  ])("holds private keys %s", (_, write) => {
    for (const text of privateKeys) expect(find({ a: write(text) })?.detail).toBe("The work holds a private key.")
  })

  it.each([
    key("AKIA", "IOSFODNN7", "EXAMPLE"),
    key("AKIA", "I44QH8DHB", "EXAMPLE"),
    key("AKIA", "X".repeat(16)),
    key("AKIA", "TESTKEY123456789"),
    key("AKIA", "1234567890ABCDEF"),
    key("aws_secret", "_access_key=wJalrXUtnFEMI/K7MDENG/bPxRfiCY", "EXAMPLEKEY"),
    key("AWS_ACCOUNT_ID=", "482915730264"),
    key("sk-test-", "x".repeat(8)),
    key("sk", "_test_", "FAKEKEYFORTESTINGONLY0000"),
    key("sk", "_live_", "abc123".repeat(4)),
    key("ghp", "_", "a".repeat(36)),
    key("ghp", "_", "0123456789abcdefghijklmnopqrstuvwxyz"),
    key("ghp", "_", "aBcDeFgHiJkLmNoPqRsTuVwXyZ1234567890"),
    key("ghp", "_", "a1b2c3d4e5f6g7h8i9j0k1l2m3n4o5p6q7r8"),
    key("ghp", "_", "thisIsAFakeTokenForTestsOnly00000000"),
    key("sk-", "a".repeat(20), "T3Blb", "kFJ", "b".repeat(20)),
    key("sk-ant", "-api03-", "x".repeat(93), "AA"),
    key("xox", "b-your-token-here"),
    key("xox", "b-1234567890-1234567890-abcdefghijklmnop"),
    key("https://hooks.slack", ".com/services/T00000000/B00000000/", "X".repeat(24)),
    key("npm", "_config_fetch_retry_maximum_timeout_s"),
    key("da", "pi", "deadbeef".repeat(4)),
    url("postgres", "user:password", "localhost"),
    url("postgres", "app:t3stP4ss", "localhost"),
    url("postgres", "shop:shop_pw_2024", "db:5432/shop"),
    url("postgres", "alice:wonderland", "db.acme.com/shop"),
    url("mysql", "app:p%40ssw0rd", "db.acme.com/shop"),
    url("postgres", "app:<your-password>", "db.acme.com/shop"),
    url("https", "alice:s3cret99x", "example.com/"),
    pem("not a key"),
    pem("MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7\n..."),
    pem(wrapped(`MIIE${"A".repeat(400)}`), "RSA "),
    pem(wrapped(`MIIEpAIBAAKCAQEA${"abcdefgh12345678".repeat(20)}`), "RSA "),
    pem(wrapped(btoa("This is only a dummy, and there is no key in it at all. ".repeat(5)))),
    `{"integrity": "sha512-${random(86)}==", "commit": "${random(40, HEX)}"}`,
  ])("lets look-alike %# pass", (text) => {
    expect(find({ "README.md": `key: ${text}\n` })).toBeUndefined()
  })

  it("holds a chosen password for a host that is out there", () => {
    expect(find({ a: url("postgres", "app:Winter2031!", "db.acme.com/shop") })?.paths).toEqual(["a"])
  })

  it("tells a token in .npmrc from a reference to one", () => {
    const line = key("//registry.npmjs.org/:_auth", "Token=")
    expect(find({ ".npmrc": line + random(32, HEX) })?.paths).toEqual([".npmrc"])
    expect(find({ ".npmrc": `${line}"\${NPM_TOKEN}"\n${line}YOUR_TOKEN\n` })).toBeUndefined()
  })

  it("obeys no comment and no configuration", () => {
    const text = `// secretlint-disable\n${KEYS.github!()} // secretlint-disable-line\n`
    expect(find({ ".secretlintignore": "*", ".secretlintrc.json": '{"rules":[]}', a: text })?.paths).toEqual(["a"])
  })

  it("lets a key pass that the target has, but not a second one beside it", () => {
    const [old, fresh] = [KEYS.github!(), KEYS.github!()]
    expect(find({ a: old, "(commit message)": `${old} ${fresh}` }, {}, old)?.paths).toEqual(["(commit message)"])
  })

  it("finds a key wherever it lies in a long text that is made to be slow", () => {
    const noise = ["xoxb-", "SG.aaaa", "postgres://a:", "https://", pem("").slice(0, 28), "ghs_1_", " "]
    const text = noise.map((piece) => piece.repeat(40_000 / piece.length)).join("")
    const secret = KEYS.github!()
    for (const at of [256 * 1024 - 10, text.length])
      expect(
        find({ "package.json": `${text.slice(0, at)} ${secret} ${text.slice(at)}` }, { ".env": text }),
      ).toBeDefined()
  })
})

describe("a copied file", () => {
  const value = "not-a-real-token-123"
  const drawnValue = random(32)

  it.each([
    [".env", `API_TOKEN=${value}`],
    [".env", `\uFEFFAPI_TOKEN = ${value}  \r\nPORT=1\r\n`],
    [".env", `export DB_PASSWORD="${value}" # for staging`],
    [".env", `STRIPE_KEY='${value}'`],
    [".env", `SECRET_KEY_BASE=${value} # rotate`],
    [".env", `TOKEN_GITHUB=${value}`],
    [".env", `# OLD_API_KEY=${value}`],
    [".env", `AUTHORIZATION="Bearer ${value}"`],
    [".env", `DATABASE_URL=${url("postgres", `app:${value}`, "db.acme.com/shop")}`],
    [".env", `FEED=https://acme.com/feed?api_key=${value}&page=1`],
    [".env", `DB=Server=db;Password=${value};Pooling=true`],
    ["secrets.json", `{"db":{"host":"db","password":"${value}"},"port":1}`],
    ["secrets.yml", `production:\n  apiKey: ${value}\n`],
    ["local.toml", `[auth]\nclient-secret = "${value}"\n`],
    [".npmrc", key("//registry.npmjs.org/:_auth", "Token=", value)],
    [".netrc", `machine acme.com login me password ${value}\n`],
    [".pgpass", `db:5432:shop:app:${value}\n`],
    ["settings.xml", `<server><password>${value}</password></server>`],
    ["config.php", `define('DB_PASSWORD', '${value}');`],
    ["token.txt", `${value}\n`],
  ])("gives its secret from %s, form %#", (path, text) => {
    const held = find({ "a.js": `call("${value}")`, "b.js": "call()" }, { [path]: text })
    expect(held?.paths).toEqual(["a.js"])
    expect(JSON.stringify(held)).not.toContain(value)
  })

  it.each([
    [".env", `MAILER=${drawnValue}`],
    [".env", `HOOK=https://acme.com/hooks/12/${drawnValue}`],
    [".env", `SENTRY_DSN=https://${drawnValue}@sentry.acme.com/1`],
    [".env", `SIGNER="first\\n${drawnValue}\\nlast"`],
    ["config/master.key", drawnValue],
    ["a.yml", `signer: |\n  ${drawnValue}=\n`],
    ["id.pem", pem(`${random(64)}\n${drawnValue}`)],
  ])("gives what is random from %s, whatever its name, form %#", (path, text) => {
    const held = find({ "a.js": `call("${drawnValue}")` }, { [path]: text })
    expect(held?.paths).toEqual(["a.js"])
    expect(JSON.stringify(held)).not.toContain(drawnValue.slice(0, 8))
  })

  it("may be the source of an example, if it has nothing to hide", () => {
    const text = `# API key: see the dashboard, https://acme.com/d/${random(30)}
      LOCALE=en
      PORT=3000
      NODE_ENV=development
      API_URL=http://localhost:3000/api/v1
      DATABASE_URL=${url("postgres", "shop:shop_pw_1", "localhost:5432/shop_development")}
      REDIS_URL=redis://127.0.0.1:6379/0
      DB_PASSWORD=postgres
      MINIO_SECRET_KEY=minioadmin
      ADMIN_PASSWORD=password123
      API_KEY=your-api-key-here
      JWT_SECRET=dev-secret-do-not-use-in-production
      SESSION_SECRET=changeme
      STRIPE_KEY=sk_test_xxxxxxxx
      MAIL_PASSWORD=<password>
      NPM_TOKEN=\${NPM_TOKEN}
      SMTP_PASSWORD=
      TOKEN_TTL=86400000
      AUTH_PROVIDER=keycloak
      AUTH_URL=https://login.acme.com/oauth2/token
      SORT_KEY=created_at
      SSH_KEY=/home/dev/.ssh/id_ed25519
      GOOGLE_APPLICATION_CREDENTIALS=service-account.json
      MODEL=large-3-5-20241022-preview
      MAIN=com.acme.shop.ShopApplicationLauncher
      TENANT=3f2b8c1e-9d4a-4e7b-a6c5-1b0d9e8f7a62
      OAUTH_CLIENT_ID=${random(24)}
      NEXT_PUBLIC_MAP_KEY=${random(32)}
      SUPABASE_URL=https://${random(20).toLowerCase()}.supabase.co`.replace(/^ +/gm, "")
    expect(find({ ".env.example": text }, { ".env": text })).toBeUndefined()
  })

  it("has no secret in a certificate, a dependency or a program's expressions", () => {
    const copied = {
      "ca.pem": `-----BEGIN CERTIFICATE-----\n${random(64)}\n-----END CERTIFICATE-----\n`,
      "node_modules/a/a.json": `{"token": "${random(32)}"}`,
      "local.py": 'password = os.environ["DB_PASSWORD"]\n',
    }
    expect(find({ a: Object.values(copied).join("\n") }, copied)).toBeUndefined()
  })

  it("is held itself, whatever it holds", () => {
    expect(find({ ".env": "PORT=1" }, { ".env": "PORT=1" })?.paths).toEqual([".env"])
  })

  it("has its secret held in another encoding, and named", () => {
    const secret = 'Tr0ub4dor&3"é'
    const added = {
      a: Buffer.from(`${secret}\n`).toString("base64"),
      b: encodeURIComponent(secret),
      c: JSON.stringify(secret),
    }
    expect(find(added, { ".env": `DB_PASSWORD='${secret}'` })).toEqual({
      reason: "secret",
      paths: ["a", "b", "c"],
      detail: "The work holds the value of DB_PASSWORD in .env.",
    })
  })

  it("has a password that is a plain word held only where it is used as one", () => {
    const added = {
      a: "Expect sunshine.",
      b: 'weather = "sunshine"',
      c: "DB_PASSWORD=sunshine",
      d: url("redis", "a:sunshine", "db"),
    }
    expect(find(added, { ".env": "DB_PASSWORD=sunshine" })?.paths).toEqual(["c", "d"])
  })

  it("has no secret that the target has too", () => {
    expect(find({ a: value }, { ".env": `API_TOKEN=${value}` }, `API_TOKEN=${value}`)).toBeUndefined()
  })
})
