/** The body of a response that carries messages as server-sent events. */

export interface EventStream {
  readonly response: (headers?: Record<string, string>) => Response
  /** Gives false, and sends nothing, once either side has closed it. */
  readonly write: (text: string) => boolean
  readonly close: () => void
}

/** `onCancel` is called if the client closes it first. */
export const make = (onCancel?: () => void): EventStream => {
  let open: ReadableStreamDefaultController<Uint8Array> | undefined
  const body = new ReadableStream<Uint8Array>({
    start: (controller) => void (open = controller),
    cancel: () => {
      open = undefined
      onCancel?.()
    }
  })
  return {
    response: (headers) => new Response(body, { headers: { ...headers, "content-type": "text/event-stream" } }),
    write: (text) => {
      open?.enqueue(new TextEncoder().encode(`data: ${text.replace(/\r\n?|\n/g, "\ndata: ")}\n\n`))
      return open !== undefined
    },
    close: () => {
      open?.close()
      open = undefined
    }
  }
}
