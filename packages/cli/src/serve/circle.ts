/** Keeps `serve` from starting itself, which would go on until the machine is full. */
import * as Effect from "#effect/Effect"
import * as Redacted from "#effect/Redacted"
import { digest } from "#base/digest"
import { reveal } from "#base/secrets"
import { quote } from "#base/text"
import type { Entry } from "effect-mcp-client/McpConfig"
import { resolve } from "node:path"
import { type Failure, usage } from "../Failure.js"

/** The configs of the gateways above this process. It finds the circles that go through a script. */
const variable = "EFFECT_MCP_CLIENT_ABOVE"

const advice = "Put the other servers in a file of their own, and give that as --config."

const isItself = (entry: Entry, config: string | undefined): boolean => {
  if (entry._tag !== "Stdio") return false
  const words = [entry.command, ...entry.args.map(reveal)].flatMap((word) => word.split(/^(--config)=/).filter(Boolean))
  const program = words.findIndex(
    (word) => /(^|[\\/])effect-mcp-client(@[^/]*|\.cmd)?$/.test(word) || word === process.argv[1]
  )
  if (program < 0 || words[program + 1] !== "serve") return false
  const file = words.includes("--config") ? words[words.indexOf("--config") + 1] : undefined
  return (file && resolve(entry.cwd ?? "", file)) === (config && resolve(config))
}

export const refuse =
  (config: string | undefined) =>
  (entries: ReadonlyArray<Entry>): Effect.Effect<ReadonlyArray<Entry>, Failure> => {
    const own = entries.find((entry) => isItself(entry, config))
    if (own) return usage(`The server ${quote(own.name)} of ${own.file} is this very command. ${advice}`)
    const [above, mark] = [
      process.env[variable] ?? "",
      digest(...entries.map(({ file, name }) => `${resolve(file)} ${name}`))
    ]
    if (above.includes(mark)) return usage(`One of this config's own servers has started this command. ${advice}`)
    const marks = Redacted.make(`${above}${mark}`)
    return Effect.succeed(
      entries.map((entry) => (entry._tag === "Stdio" ? { ...entry, env: { ...entry.env, [variable]: marks } } : entry))
    )
  }
