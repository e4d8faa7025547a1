/** Encrypts text with AES-256-GCM under the first of several keys, and decrypts it under any of them. */
import * as Effect from "#effect/Effect"
import * as Base64 from "#effect/encoding/Base64"
import * as Hex from "#effect/encoding/Hex"
import * as Redacted from "#effect/Redacted"
import * as Result from "#effect/Result"
import { SqlStoreFailed } from "./SqlStoreFailed.js"

/** Encrypted text, as the two columns that hold it. */
export interface Encrypted {
  readonly keyid: string
  /** The nonce, the ciphertext and its tag, in base64. */
  readonly ciphertext: string
}

/** `place` names the row. It is authenticated with the text, which therefore decrypts nowhere else. */
export interface Keyring {
  /** The id of the key that encrypts. */
  readonly current: string
  readonly ids: ReadonlyArray<string>
  readonly encrypt: (place: string, text: string) => Effect.Effect<Encrypted>
  readonly decrypt: (place: string, encrypted: Encrypted) => Effect.Effect<string, SqlStoreFailed>
}

const keyBytes = 32
const nonceBytes = 12

const utf8 = (text: string) => new TextEncoder().encode(text)
const bytesOf = (base64: string) => new Uint8Array(Result.getOrUndefined(Base64.decode(base64)) ?? [])

export const randomKey = (): string => Base64.encode(crypto.getRandomValues(new Uint8Array(keyBytes)))

/** Gives a function that hashes text under a key, with HMAC-SHA-256. */
export const makeHash = (key: string): Effect.Effect<(text: string) => Effect.Effect<string>> =>
  Effect.map(
    Effect.promise(() =>
      crypto.subtle.importKey("raw", bytesOf(key), { name: "HMAC", hash: "SHA-256" }, false, ["sign"])
    ),
    (imported) => (text) =>
      Effect.promise(async () => Hex.encode(new Uint8Array(await crypto.subtle.sign("HMAC", imported, utf8(text)))))
  )

const invalidKey = (description: string) => new SqlStoreFailed({ reason: "InvalidKey", description })

export const wrongKey = (place: string): SqlStoreFailed =>
  new SqlStoreFailed({ reason: "WrongKey", description: `has the row ${place} under a key that it was not given` })

const importKey = (secret: Redacted.Redacted<string>, index: number) =>
  Effect.gen(function* () {
    const text = Redacted.value(secret).trim()
    const bytes = bytesOf(text)
    if (bytes.length !== keyBytes) return yield* invalidKey(`needs ${keyBytes} bytes in base64 as \`keys[${index}]\``)
    const id = yield* Effect.flatMap(makeHash(text), (hash) => hash("effect-mcp-client/keyid"))
    const key = yield* Effect.promise(() =>
      crypto.subtle.importKey("raw", bytes, "AES-GCM", false, ["encrypt", "decrypt"])
    )
    return { id: id.slice(0, 16), key }
  })

export const makeKeyring = (
  secrets: ReadonlyArray<Redacted.Redacted<string>>
): Effect.Effect<Keyring, SqlStoreFailed> =>
  Effect.gen(function* () {
    const keys = yield* Effect.forEach(secrets, importKey)
    const [first] = keys
    if (first === undefined) return yield* invalidKey("needs at least one key in `keys`")
    return {
      current: first.id,
      ids: keys.map(({ id }) => id),
      encrypt: (place, text) =>
        Effect.promise(async () => {
          const iv = crypto.getRandomValues(new Uint8Array(nonceBytes))
          const body = await crypto.subtle.encrypt(
            { name: "AES-GCM", iv, additionalData: utf8(place) },
            first.key,
            utf8(text)
          )
          // A nonce is a multiple of three bytes long, so the two halves join into one base64 text.
          return { keyid: first.id, ciphertext: Base64.encode(iv) + Base64.encode(new Uint8Array(body)) }
        }),
      decrypt: (place, { ciphertext, keyid }) => {
        const found = keys.find(({ id }) => id === keyid)
        if (found === undefined) return Effect.fail(wrongKey(place))
        return Effect.tryPromise({
          try: async () => {
            const bytes = bytesOf(ciphertext)
            const algorithm = { name: "AES-GCM", iv: bytes.subarray(0, nonceBytes), additionalData: utf8(place) }
            return new TextDecoder().decode(
              await crypto.subtle.decrypt(algorithm, found.key, bytes.subarray(nonceBytes))
            )
          },
          catch: () =>
            new SqlStoreFailed({ reason: "Damaged", description: `has a row ${place} that was altered or moved` })
        })
      }
    }
  })
