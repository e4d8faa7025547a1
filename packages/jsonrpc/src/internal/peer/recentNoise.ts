/** The last output of a connection that was not JSON-RPC, which may explain a failure. */

export interface RecentNoise {
  readonly add: (excerpt: string) => void
  /** The last lines that were not JSON-RPC. */
  readonly text: () => string | undefined
  readonly hint: () => string | undefined
}

const noiseLines = 5

const framingHint = "It writes Content-Length headers: set the `framing` option to `Framing.contentLength`."

export const make = (): RecentNoise => {
  const lines: Array<string> = []
  let hint: string | undefined
  return {
    add: (excerpt) => {
      if (lines.push(excerpt) > noiseLines) lines.shift()
      if (/content-length: *\d+\s*$/i.test(excerpt)) hint = framingHint
    },
    text: () => (lines.length === 0 ? undefined : lines.join("\n")),
    hint: () => hint
  }
}
