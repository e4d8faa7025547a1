/** UTF-8 in and out, and a holder for the bytes of a frame that is not yet complete. */

const encoder = new TextEncoder()
const decoder = new TextDecoder()

export const newline = 0x0a

/** The longest string that V8 can make. A frame past it is too large whatever the limit says. */
export const longestText = 2 ** 29 - 24

export const encode = (text: string): Uint8Array => encoder.encode(text)

/** Drops a leading byte-order mark, and reads invalid bytes as U+FFFD. */
export const decode = (bytes: Uint8Array | ArrayBuffer): string => decoder.decode(bytes)

export const empty: Uint8Array = new Uint8Array()

const blockSize = 4096

/** Where the last frame was joined. New memory costs more than the copy, and the collector takes this back in time. */
let room: WeakRef<Uint8Array> | undefined

const roomFor = (size: number): Uint8Array => {
  const last = room?.deref()
  // One that is far too large is let go, since each use would keep it alive.
  if (last && size <= last.length && last.length <= 8 * size) return last.subarray(0, size)
  const bytes = new Uint8Array(size)
  // A Cloudflare Worker with an early compatibility date has no `WeakRef`.
  room = globalThis.WeakRef && new WeakRef(bytes)
  return bytes
}

/** Keeps large pieces as they came and packs small ones, so that memory follows the bytes held and not the pieces. */
export class Pending {
  size = 0
  private parts: Array<Uint8Array> = []
  /** Made when it is first needed, since most frames come in one piece. */
  private block = empty
  private used = 0

  add(piece: Uint8Array): void {
    this.size += piece.length
    if (this.used > 0 && this.used + piece.length > blockSize) {
      this.parts.push(this.block.slice(0, this.used))
      this.used = 0
    }
    if (piece.length > blockSize) {
      this.parts.push(piece)
    } else if (piece.length > 0) {
      if (this.block === empty) this.block = new Uint8Array(blockSize)
      this.block.set(piece, this.used)
      this.used += piece.length
    }
  }

  /** The text of what is held followed by `last`. Nothing is held afterwards. */
  finish(last: Uint8Array): string {
    if (this.size === 0) return decode(last)
    const whole = roomFor(this.size + last.length)
    let offset = 0
    for (const part of [...this.take(), last]) {
      whole.set(part, offset)
      offset += part.length
    }
    return decode(whole)
  }

  /** The pieces that are held. Nothing is held afterwards. */
  take(): ReadonlyArray<Uint8Array> {
    const parts = [...this.parts, this.block.slice(0, this.used)]
    this.clear()
    return parts
  }

  clear(): void {
    this.parts = []
    this.size = this.used = 0
  }
}
