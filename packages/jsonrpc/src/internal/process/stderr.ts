/** One process's stderr as lines and as a tail, both bounded, with secrets masked however the bytes were split. */
import { mask, startOf } from "#base/text"
import * as Bytes from "../framing/bytes.js"

const tailBytes = 8192
const longestLine = 8192

export interface Stderr {
  readonly push: (bytes: Uint8Array) => void
  /** Gives out a last line that has no newline. */
  readonly end: () => void
  readonly tail: () => string
}

/** A text that stops in the middle of a secret loses that start of it. */
const withoutOpenSecret = (text: string, secrets: ReadonlyArray<string>): string => {
  for (const secret of secrets) {
    for (let length = Math.min(secret.length - 1, text.length); length >= 4; length--) {
      if (text.endsWith(secret.slice(0, length))) return `${text.slice(0, -length)}<redacted>`
    }
  }
  return text
}

const lastBytes = (text: string): string => {
  const bytes = Bytes.encode(text)
  return bytes.length <= tailBytes ? text : Bytes.decode(bytes.subarray(-tailBytes)).replace(/^\ufffd+/, "")
}

export const make = (given: ReadonlyArray<string>, onLine: (line: string) => void): Stderr => {
  // Text is masked by the line, so each line of a secret such as a PEM key counts as a secret too.
  const secrets = [...new Set(given.flatMap((secret) => [secret, ...secret.split(/\r?\n/)]))]
  // The most that a secret can take up: URL-encoded, one character becomes up to nine.
  const overlap = 9 * Math.max(0, ...secrets.map((secret) => secret.length))
  const decoder = new TextDecoder()
  let unfinished = ""
  let tail = ""

  const release = (masked: string) => {
    tail = (tail + masked).slice(-tailBytes)
    for (const line of masked.replace(/\r?\n$/, "").split(/\r?\n/)) {
      let rest = line
      do {
        const piece = startOf(rest, longestLine)
        onLine(piece)
        rest = rest.slice(piece.length)
      } while (rest !== "")
    }
  }

  return {
    push: (bytes) => {
      const text = decoder.decode(bytes, { stream: true })
      const cut = text.lastIndexOf("\n") + 1
      if (cut > 0) {
        release(mask(unfinished + text.slice(0, cut), secrets))
        unfinished = ""
      }
      unfinished += text.slice(cut)
      if (unfinished.length > longestLine + 2 * overlap) {
        const masked = mask(unfinished, secrets)
        const safe = startOf(masked, Math.max(0, masked.length - overlap)).length
        if (safe > 0) release(masked.slice(0, safe))
        unfinished = masked.slice(safe)
      }
    },
    end: () => {
      const rest = unfinished + decoder.decode()
      unfinished = ""
      if (rest !== "") release(withoutOpenSecret(mask(rest, secrets), secrets))
    },
    tail: () => lastBytes(tail + withoutOpenSecret(mask(unfinished, secrets), secrets))
  }
}
