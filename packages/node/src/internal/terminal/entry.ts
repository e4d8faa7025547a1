/** All that a person needs to judge a config's entry. */
import { oneLine } from "#base/layout"
import { reveal } from "#base/secrets"
import { mask } from "#base/text"
import type { Entry, RemoteEntry, StdioEntry } from "#config/model"
import { isPlain, isSecret } from "#config/variables"

/** A variable's value can decide which code runs, as `NODE_OPTIONS` does. */
const ofLocal = ({ cwd, env, sandbox, summary }: StdioEntry, secrets: ReadonlyArray<string>): ReadonlyArray<string> => {
  const shown = (name: string, value: string) =>
    isSecret(name, value) || (!isPlain(value) && /^[\w+/=.-]+$/.test(value)) ? "<redacted>" : mask(value, secrets)
  const [writes, reaches] = [sandbox?.filesystem?.allowWrite ?? [], sandbox?.network?.allowedDomains ?? []]
  return [
    `Runs: ${summary}`,
    `In: ${cwd ?? process.cwd()}`,
    ...Object.entries(env).map(([name, value]) => `Sets: ${name}=${shown(name, reveal(value))}`),
    ...(sandbox
      ? [mask(`In a sandbox that writes to ${writes.join(", ")} and reaches ${reaches.join(", ")}`, secrets)]
      : [])
  ]
}

const ofRemote = (entry: RemoteEntry, secrets: ReadonlyArray<string>): ReadonlyArray<string> => [
  `Connects to: ${entry.summary}`,
  // A long value of a variable is masked in the summary, and the project's `.env` may have given the host.
  `Host: ${new URL(reveal(entry.url)).host}`,
  ...Object.keys(entry.headers).map((name) => `Sends the header: ${name}`),
  ...(entry.headersHelper ? [`Gets its headers by running: ${mask(reveal(entry.headersHelper), secrets)}`] : []),
  ...(entry.tls ? ["Has certificates of its own"] : []),
  ...(entry.allowInsecureHttp ? ["May send credentials unencrypted"] : []),
  ...(entry.oauth && entry.oauth.issuer ? [`Logs in at: ${entry.oauth.issuer}`] : [])
]

const rowsOf = (entry: StdioEntry | RemoteEntry): ReadonlyArray<string> => {
  const secrets = entry.secrets.map(reveal)
  const rows = entry._tag === "Stdio" ? ofLocal(entry, secrets) : ofRemote(entry, secrets)
  return [
    ...rows,
    ...(entry.reads === undefined ? [] : [`Is given the value of: ${entry.reads.join(", ")}`]),
    ...(rows.join().includes("<redacted>") ? ["What is redacted may come from this project's files."] : [])
  ]
}

/** Nothing is cut short, and no value can start a line of its own. */
export const detailsOf = (entry: Entry): string =>
  [`File: ${entry.file}`, ...(entry._tag === "Broken" ? [`Cannot be used: ${entry.error.description}`] : rowsOf(entry))]
    .map((row) => `  ${oneLine(row, Infinity)}`)
    .join("\n")
