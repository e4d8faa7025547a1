/** Finds a frame that follows other output on its line, as after `print("Loading... ", end="")`. */
import * as Rpc from "../../Rpc.js"

export interface EmbeddedMessage {
  readonly noise: string
  readonly text: string
  readonly parsed: Rpc.Parsed
}

/** Each attempt may parse the whole line, so few are made. */
const attempts = 8

export const findEmbeddedMessage = (
  line: string,
  profile: Rpc.Profile,
  reviver?: Rpc.JsonHook
): EmbeddedMessage | undefined => {
  if (!line.includes('"jsonrpc"')) return undefined
  const opening = /\[?\{\s{0,16}"/g
  opening.lastIndex = 1
  for (let attempt = 0; attempt < attempts; attempt++) {
    const start = opening.exec(line)?.index
    if (start === undefined) return undefined
    const text = line.slice(start)
    const parsed = Rpc.parse(text, profile, reviver)
    if (parsed._tag !== "Noise") return { noise: line.slice(0, start), text, parsed }
  }
  return undefined
}
