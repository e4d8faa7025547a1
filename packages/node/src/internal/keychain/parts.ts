/**
 * Texts of any size in items that hold 2,560 bytes on Windows. A text's own item names the side, `a` or `b`, that has
 * its parts. A write fills the other side and then switches, so a reader finds the old text or the new, even after a crash.
 * The caller sees to it that writes of one name take turns.
 */
import * as Effect from "#effect/Effect"
import * as Schema from "#effect/Schema"
import { sha256Of } from "#base/digest"
import { parseJson } from "#base/json"
import { type Items, KeychainFailed } from "./items.js"

/** In characters of Base64, which Windows stores as two bytes each. */
const partLength = 1200

const Head = Schema.Struct({
  version: Schema.Literal(1),
  side: Schema.Literals(["a", "b"]),
  parts: Schema.Number,
  sha256: Schema.String
})

const sides = ["a", "b"] as const

const damaged = (name: string) =>
  new KeychainFailed({ reason: "Damaged", description: `its item ${name} is damaged, or of a later version` })

export const inParts = (items: Items): Items => {
  const partOf = (name: string, side: string, at: number) => `${name}/${side}${at}`

  const headOf = (name: string) =>
    Effect.flatMap(items.get(name), (text) => {
      const head = parseJson(text ?? "")
      if (Schema.is(Head)(head)) return Effect.succeed(head)
      return text === undefined ? Effect.succeed(undefined) : Effect.fail(damaged(name))
    })

  /** The last part goes first, so that a crash leaves no gap behind which others would hide. */
  const clear = (name: string, side: string, at = 0): Effect.Effect<unknown, KeychainFailed> =>
    Effect.flatMap(items.get(partOf(name, side, at)), (part) =>
      part === undefined ? Effect.void : Effect.andThen(clear(name, side, at + 1), items.remove(partOf(name, side, at)))
    )

  /** Each request reads its login, which seldom changes. */
  const known = new Map<string, { readonly sha256: string; readonly text: string }>()

  const get = (name: string, triesLeft = 5): ReturnType<Items["get"]> =>
    Effect.gen(function* () {
      const head = yield* headOf(name)
      if (head === undefined) return void known.delete(name)
      const { parts, sha256, side } = head
      if (known.get(name)?.sha256 === sha256) return known.get(name)?.text
      let encoded = ""
      for (let at = 0; at < parts; at++) {
        const part = yield* items.get(partOf(name, side, at))
        if (part === undefined) break
        encoded += part
      }
      // A write has switched sides meanwhile.
      if (sha256Of(encoded) !== sha256) return yield* triesLeft > 0 ? get(name, triesLeft - 1) : damaged(name)
      const text = Buffer.from(encoded, "base64").toString()
      known.set(name, { sha256, text })
      return text
    })

  return {
    get: (name) => get(name),
    set: (name, text) =>
      Effect.gen(function* () {
        const [old, side] = (yield* headOf(name))?.side === "a" ? sides : (["b", "a"] as const)
        const encoded = Buffer.from(text).toString("base64")
        const parts = encoded.match(new RegExp(`.{1,${partLength}}`, "g")) ?? []
        yield* clear(name, side)
        for (const [at, part] of parts.entries()) yield* items.set(partOf(name, side, at), part)
        const head: typeof Head.Type = { version: 1, side, parts: parts.length, sha256: sha256Of(encoded) }
        yield* items.set(name, JSON.stringify(head))
        yield* clear(name, old)
      }),
    remove: (name) =>
      Effect.andThen(
        items.remove(name),
        Effect.forEach(sides, (side) => clear(name, side))
      )
  }
}
