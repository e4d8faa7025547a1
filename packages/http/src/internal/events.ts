/** Cuts the bytes of a `text/event-stream` body into events, under the frame limit. */
import * as Bytes from "#jsonrpc/framing/bytes"
import type { createParser } from "eventsource-parser"

/** Where a stream has got to. It carries over to the stream that resumes it. */
export interface Cursor {
  lastId?: string | undefined
  /** The wait that the server asked for before the next attempt, in milliseconds. */
  retry?: number | undefined
}

export interface Sink {
  readonly cursor: Cursor
  /** Takes each event that has data. */
  readonly onEvent: (type: string, data: string) => void
  /** An event passed the limit. The rest of it is discarded, and the stream goes on. */
  readonly onTooLarge: () => void
}

/** Makes the decoder for one stream: a function that takes its bytes, however they were split. */
export type Decoders = (sink: Sink) => (bytes: Uint8Array) => void

/** Room for the parts of a line that are not data. */
const slack = 4096

/** Decodes UTF-8 and ends every line with a newline alone, so that no line waits to see what follows its CR. */
const lines = (): ((bytes: Uint8Array) => string) => {
  const decoder = new TextDecoder()
  let afterReturn = false
  return (bytes) => {
    if (bytes.length === 0) return ""
    const decoded = decoder.decode(bytes, { stream: true })
    const text = afterReturn && decoded.startsWith("\n") ? decoded.slice(1) : decoded
    afterReturn = decoded.endsWith("\r")
    return text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text
  }
}

export const decoders =
  (create: typeof createParser, limit: number): Decoders =>
  ({ cursor, onEvent, onTooLarge }) => {
    const decode = lines()
    let isSkipping = false
    let atLineStart = false

    const parser = create({
      maxBufferSize: limit + slack,
      onEvent: ({ data, event, id }) => {
        if (id !== undefined) cursor.lastId = id || undefined
        // A UTF-16 unit takes three bytes at most, so most events need no counting.
        if (data.length * 3 > limit && Bytes.byteLength(data) > limit) onTooLarge()
        else if (data !== "") onEvent(event ?? "message", data)
      },
      onRetry: (millis) => {
        cursor.retry = millis
      },
      onError: ({ type }) => {
        if (type !== "max-buffer-size-exceeded") return
        isSkipping = true
        onTooLarge()
      }
    })

    /** Drops what is left of an event, up to its blank line. */
    const skip = (text: string): string => {
      const end = `${atLineStart ? "\n" : " "}${text}`.indexOf("\n\n")
      if (end < 0) return ""
      isSkipping = false
      parser.reset()
      return text.slice(end + 1)
    }

    return (bytes) => {
      const text = decode(bytes)
      if (text === "") return
      const rest = isSkipping ? skip(text) : text
      if (rest !== "") parser.feed(rest)
      atLineStart = text.endsWith("\n")
    }
  }
