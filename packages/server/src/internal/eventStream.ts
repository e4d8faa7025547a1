/** The body of a response that carries messages as server-sent events. */

export interface EventStream {
  readonly body: ReadableStream<Uint8Array>
  /** Gives false, and sends nothing, once either side has closed it. */
  readonly write: (text: string) => boolean
  readonly close: () => void
}

/** A client that leaves this many bytes unread is taken to have gone. */
const highWaterMark = 64 * 1024 * 1024

const encoder = new TextEncoder()

/** `onCancel` is called if the client closes it first. */
export const make = (onCancel?: () => void): EventStream => {
  let open: ReadableStreamDefaultController<Uint8Array> | undefined
  const cancel = () => {
    open = undefined
    onCancel?.()
  }
  const start = (controller: NonNullable<typeof open>) => {
    open = controller
    // A server sends its headers only with the first bytes.
    controller.enqueue(encoder.encode(":\n\n"))
  }
  return {
    body: new ReadableStream<Uint8Array>({ start, cancel }, { highWaterMark, size: (chunk) => chunk.length }),
    write: (text) => {
      if ((open?.desiredSize ?? 0) < 0) {
        open?.error(new Error("The client does not read"))
        cancel()
      }
      open?.enqueue(encoder.encode(`data: ${text.replace(/\r\n?|\n/g, "\ndata: ")}\n\n`))
      return open !== undefined
    },
    close: () => {
      open?.close()
      open = undefined
    }
  }
}
