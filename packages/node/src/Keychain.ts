/**
 * Secrets in the system's keychain: the Keychain of macOS, the Credential Manager of Windows, or a Secret Service such as
 * GNOME Keyring. It needs the package `@napi-rs/keyring`. Where there is no keychain it fails, and writes nothing elsewhere.
 *
 * ```ts
 * McpHub.layerDiscovered({ client: { makeAuth: OAuth.authorizationCode } }).pipe(Layer.provide(Keychain.layer("my-agent")))
 * ```
 */
import * as Effect from "#effect/Effect"
import * as Layer from "#effect/Layer"
import * as Redacted from "#effect/Redacted"
import { digest } from "#base/digest"
import { reveal } from "#base/secrets"
import { makeTurns } from "#base/turns"
import { lease } from "#oauth/stores/lease"
import { find, print, unavailable } from "#oauth/stores/stored"
import { makeStore, taking } from "#oauth/stores/stores"
import { OAuthStore } from "effect-mcp-client/OAuthStore"
import * as Items from "./internal/keychain/items.js"
import { KeychainFailed } from "./internal/keychain/items.js"
import { inParts } from "./internal/keychain/parts.js"

export { KeychainFailed }

/** A host's other secrets, such as the values of a config's variables. Each may have any size. */
export interface Keychain {
  /** The secret of this name, if there is one. */
  readonly get: (name: string) => Effect.Effect<Redacted.Redacted<string> | undefined, KeychainFailed>
  /** Stores a secret in place of any of its name. */
  readonly set: (name: string, secret: string | Redacted.Redacted<string>) => Effect.Effect<void, KeychainFailed>
  /** Forgets a secret, if there is one. */
  readonly remove: (name: string) => Effect.Effect<void, KeychainFailed>
}

/** The secrets that are kept under `service`, which is your program's name as the keychain shows it. */
export const make = (service: string): Keychain => {
  const items = Items.make(service)
  const texts = inParts(items)
  const inTurn = makeTurns()
  const keyOf = (name: string) => `secret/${encodeURIComponent(name)}`
  const write = (name: string, change: (key: string) => Effect.Effect<unknown, KeychainFailed>) =>
    Effect.gen(function* () {
      const isHeld = yield* lease(items, `lease/${digest(keyOf(name))}`)
      if (!isHeld) return yield* new KeychainFailed({ reason: "Unavailable", description: "another process holds it" })
      yield* Effect.uninterruptible(change(keyOf(name)))
    }).pipe(Effect.scoped, inTurn(name))
  return {
    get: (name) => Effect.map(texts.get(keyOf(name)), (text) => (text === undefined ? text : Redacted.make(text))),
    set: (name, secret) => write(name, (key) => texts.set(key, reveal(secret))),
    remove: (name) => write(name, texts.remove)
  }
}

/** To stand inside the sentence of another error. */
const worded = ({ message }: KeychainFailed) => ({ message: message.replace(/\.$/, "") })

/**
 * Provides an `OAuthStore` that keeps logins under `service`. Processes that share it take turns to refresh.
 *
 * A login may have any size. If the keychain is missing, or stays locked for two minutes, the store fails.
 */
export const layer = (service: string): Layer.Layer<OAuthStore> =>
  Layer.effect(
    OAuthStore,
    Effect.sync(() => {
      const items = Items.make(service)
      const texts = inParts(items)
      return makeStore((server) => {
        // A URL may hold a secret, and the names of items are not kept secret.
        const key = `login/${digest(server)}`
        const location = `${service}/${key}`
        const failing = Effect.mapError((error: KeychainFailed) => unavailable(location)(worded(error)))
        return {
          turn: key,
          get: Effect.flatMap(failing(texts.get(key)), (text = "") => find(location, text, server)),
          set: (login) =>
            Effect.asVoid(failing(login ? texts.set(key, print(new Map(), server, login)) : texts.remove(key))),
          lock: taking(location, Effect.mapError(lease(items, `lease/${digest(key)}`), worded))
        }
      })
    })
  )
