/** UTF-8 in and out, and a holder for the bytes of a frame that is not yet complete. */

interface NodeBuffer {
  readonly from: (text: string) => Uint8Array
  readonly byteLength: (text: string) => number
  readonly allocUnsafe: (size: number) => Uint8Array & { readonly toString: (encoding: "latin1") => string }
}

// The library is compiled without Node's types. `Buffer` draws on a pool, which makes small writes several times cheaper.
const host = globalThis as { readonly Buffer?: NodeBuffer }

const encoder = new TextEncoder()
const decoder = new TextDecoder()
/** Past the start of a frame, a byte-order mark is a character like any other. */
const laterDecoder = new TextDecoder("utf-8", { ignoreBOM: true })

export const newline = 0x0a

/** The longest string that V8 can make. A frame past it is too large whatever the limit says. */
export const longestText = 2 ** 29 - 24

export const encode = (text: string): Uint8Array => (host.Buffer ? host.Buffer.from(text) : encoder.encode(text))

export const byteLength = (text: string): number =>
  host.Buffer ? host.Buffer.byteLength(text) : encoder.encode(text).length

/** Drops a leading byte-order mark, and reads invalid bytes as U+FFFD. */
export const decode = (bytes: Uint8Array): string => decoder.decode(bytes)

const blockSize = 4096
const segmentSize = 2 * 1024 * 1024

const copy = <A extends Uint8Array>(parts: ReadonlyArray<Uint8Array>, whole: A): A => {
  let offset = 0
  for (const part of parts) {
    whole.set(part, offset)
    offset += part.length
  }
  return whole
}

/** The text of bytes that are all ASCII. They read the same as Latin-1, and reading that is a plain copy. */
const asAscii = (parts: ReadonlyArray<Uint8Array>, size: number): string | undefined => {
  const text = host.Buffer && copy(parts, host.Buffer.allocUnsafe(size)).toString("latin1")
  return text !== undefined && byteLength(text) === size ? text : undefined
}

/**
 * Keeps large pieces as they came and packs small ones, so that memory follows the bytes held and not the pieces.
 *
 * A large frame is most often base64. For as long as it is ASCII it is decoded in segments, while the rest is on its way.
 */
export class Pending {
  size = 0
  /** The start of the frame, one character to a byte. */
  private text = ""
  private isAscii = true
  private parts: Array<Uint8Array> = []
  private readonly block = new Uint8Array(blockSize)
  private used = 0

  add(piece: Uint8Array): void {
    this.size += piece.length
    if (this.used > 0 && this.used + piece.length > blockSize) {
      this.parts.push(this.block.slice(0, this.used))
      this.used = 0
    }
    if (piece.length > blockSize) {
      this.parts.push(piece)
    } else {
      this.block.set(piece, this.used)
      this.used += piece.length
    }
    if (this.isAscii && this.size - this.text.length >= segmentSize) this.decodeSegment()
  }

  /** The text of what is held followed by `last`. Nothing is held afterwards. */
  finish(last: Uint8Array): string {
    if (this.size === 0) return decode(last)
    this.add(last)
    if (this.isAscii) this.decodeSegment()
    const rest = copy(this.held(), new Uint8Array(this.size - this.text.length))
    const text = this.text + (this.text === "" ? decoder : laterDecoder).decode(rest)
    this.clear()
    return text
  }

  clear(): void {
    this.text = ""
    this.isAscii = true
    this.parts = []
    this.size = this.used = 0
  }

  private held(): ReadonlyArray<Uint8Array> {
    return [...this.parts, this.block.subarray(0, this.used)]
  }

  private decodeSegment(): void {
    const segment = asAscii(this.held(), this.size - this.text.length)
    this.isAscii = segment !== undefined
    if (segment === undefined) return
    this.text += segment
    this.parts = []
    this.used = 0
  }
}
