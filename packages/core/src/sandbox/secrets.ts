import { Effect, Record } from "effect"
import { sandboxOf } from "../agents/AgentSandbox.ts"
import { BUILT_IN } from "../agents/builtIn.ts"
import { Settings } from "../settings/Settings.ts"
import { FileReader } from "../system/FileReader.ts"
import { type Environment, Host, makeResolvePath } from "../system/Host.ts"

/** The files and the variables that nothing contained gets to see. */

const IN_HOME = [
  ...[".ssh", ".gnupg", ".password-store", ".netrc", ".git-credentials", ".local/share/keyrings", ".pki"],
  ...[".aws", ".azure", ".kube", ".docker", ".oci", ".fly", ".terraform.d", ".vault-token", ".pulumi", ".s3cfg"],
  ...[".pgpass", ".my.cnf", ".pypirc", ".gem/credentials", ".cargo/credentials", ".cargo/credentials.toml"],
  ...[".bash_history", ".zsh_history", ".psql_history", ".mozilla", ".cache/huggingface/token", ".muster"],
  ...["Library/Application Support/Google", "Library/Application Support/Firefox", "Library/Cookies"],
  ...["snap/firefox", "snap/chromium", "snap/thunderbird", ".thunderbird", ".var/app"],
]
const IN_CONFIG = [
  ...["gh", "hub", "glab-cli", "tea", "github-copilot", "git/credentials", "gcloud", "doctl", "rclone", "op", "sops"],
  ...["google-chrome", "chromium", "BraveSoftware", "microsoft-edge", "vivaldi", "opera", "mozilla"],
]
const NAMED_BY = [
  "GNUPGHOME",
  "GH_CONFIG_DIR",
  "KUBECONFIG",
  "PGPASSFILE",
  "AWS_SHARED_CREDENTIALS_FILE",
  "DOCKER_CONFIG",
]

/** Work needs these, so each is hidden only if it spells a secret out. An agent's shell would export that again. */
const SOMETIMES = [
  ...[".npmrc", ".yarnrc.yml", ".config/pip/pip.conf", ".gradle/gradle.properties", ".env", ".envrc"],
  ...[".profile", ".bash_profile", ".bashrc", ".zshenv", ".zprofile", ".zshrc"],
]
const SPELLED_OUT =
  /^[^#\n]*((token|secret|password|_key|_auth)["']?[ \t]*[=:][ \t]*["']?[^\s$`"']|:\/\/[^\s/:@]*:[^\s/@$]+@)/im

export const secretPlaces = Effect.gen(function* () {
  const [{ env, home }, settings, resolve] = [yield* Host, yield* Settings, yield* makeResolvePath]
  const [{ homes, agents }, reader] = [yield* settings.current, yield* FileReader]
  const ofAgents = BUILT_IN.flatMap((agent) =>
    [homes[agent.name], env[agent.home.variable ?? ""], agent.home.fallback, agent.home.former].flatMap((own) =>
      own ? sandboxOf(agent).places(own) : [],
    ),
  )
  const ofAdded = Object.keys(agents).map((name) => homes[name] ?? `~/.${name}`)
  const spelledOut = yield* Effect.filter(SOMETIMES, (file) =>
    Effect.map(
      Effect.orElseSucceed(reader.readText(`${home}/${file}`), () => ""),
      (text = "") => SPELLED_OUT.test(text),
    ),
  )
  return [
    settings.home,
    ...[...IN_HOME, ...spelledOut, ...ofAgents, ...ofAdded],
    ...IN_CONFIG.flatMap((folder) => [`.config/${folder}`, `${env.XDG_CONFIG_HOME || ".config"}/${folder}`]),
    ...[...NAMED_BY, "GOOGLE_APPLICATION_CREDENTIALS"].flatMap((name) => env[name] || []),
  ].map((path) => resolve(path, home))
})

const SECRET_NAME =
  /TOKEN(?!S$|IZER)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|WEBHOOK|APIKEY|AUTH(?!OR)|(^|_)(KEY|KEYS|PAT|PASS|DSN|JWT)(_|$)|._PWD$|^(OP|BW)_SESSION/i
const HAS_PASSWORD = /:\/\/[^\s/:@]*:[^\s/@]+@|password=|^-----BEGIN .*PRIVATE KEY|^authorization:/i
/** They hold settings of muster's own, or lead to a service that runs things outside. */
const NOT_FOR_INSIDE = /^(MUSTER_(RUNNER_SETTINGS|TASKS_DATABASE|NOTIFY)|DBUS_SESSION_BUS_ADDRESS|(WAYLAND_)?DISPLAY)$/

export const withoutSecrets = (env: Environment, isAllowed: (name: string) => boolean): Environment =>
  Record.map(
    Record.filter(env, (value, name) => {
      const isSecret = SECRET_NAME.test(name) || HAS_PASSWORD.test(value) || NOT_FOR_INSIDE.test(name)
      return !isSecret || isAllowed(name) || /^GIT_CONFIG_(KEY|VALUE)_/.test(name)
    }),
    // Git refuses to run if one of its numbered settings is missing.
    (value, name) => (name.startsWith("GIT_CONFIG_VALUE_") && HAS_PASSWORD.test(value) ? "" : value),
  )
