/** The items of the system's keychain, each of which holds a short text. */
import * as Effect from "#effect/Effect"
import * as Predicate from "#effect/Predicate"
import * as Schema from "#effect/Schema"
import { within } from "#base/grace"
import { printable } from "#base/text"
import type { Texts } from "#oauth/stores/lease"
import type * as Keyring from "@napi-rs/keyring"

const advice = {
  NotInstalled: "Run: npm install @napi-rs/keyring",
  Unavailable: "Unlock it. On Linux it needs a Secret Service, such as GNOME Keyring, on the session's D-Bus.",
  Damaged: "Remove it, and store it again."
}

/** The system's keychain could not be read or written. Nothing was stored anywhere else. */
export class KeychainFailed extends Schema.TaggedError<KeychainFailed>("effect-mcp-client/KeychainFailed")(
  "KeychainFailed",
  {
    reason: Schema.Literals(["NotInstalled", "Unavailable", "Damaged"]),
    /** The reason in words. It quotes nothing that is stored. */
    description: Schema.String
  }
) {
  override get message(): string {
    return printable(`the keychain failed: ${this.description}. ${advice[this.reason]}`)
  }
}

export type Items = Texts<KeychainFailed>

/** In a variable, so that a bundler leaves the native addon alone. */
const specifier = "@napi-rs/keyring"

const load = Effect.tryPromise({
  try: (): Promise<typeof Keyring> => import(/* @vite-ignore */ specifier),
  catch: () => new KeychainFailed({ reason: "NotInstalled", description: `${specifier} cannot be loaded` })
})

/** A locked keychain waits for its person. */
const patience = "2 minutes"

/** The Secret Service finds an item and then reads it, and another process may remove it in between. */
const hasVanished = /no such (interface|object|secret item)|does not exist at path|NoSuchObject|UnknownObject/i
/** GNOME Keyring can crash when many programs connect at once, and is then started again. */
const hasCrashed = /recipient disconnected|session does not exist|NoSession/i
const maxRetries = 8

const unavailable = (description: string) => new KeychainFailed({ reason: "Unavailable", description })

export const make = (service: string): Items => {
  const use = <A>(account: string, f: (entry: Keyring.AsyncEntry) => Promise<A>) =>
    Effect.flatMap(load, ({ AsyncEntry }) => {
      let outcome: Effect.Effect<A, KeychainFailed> = Effect.fail(unavailable(`it did not answer in ${patience}`))
      const ask = Effect.promise(async () => {
        try {
          // Left to itself, the library falls back to the kernel's keyring, which forgets all at a restart.
          outcome = Effect.succeed(await f(new AsyncEntry(service, account, { linux: { store: "secret-service" } })))
        } catch (thrown) {
          outcome = Effect.fail(unavailable(Predicate.isError(thrown) ? thrown.message : "no reason given"))
        }
      })
      const attempt = (left: number): Effect.Effect<A, KeychainFailed> =>
        Effect.flatMap(within(ask, patience), () => outcome).pipe(
          Effect.catch((error) =>
            left > 0 && [hasVanished, hasCrashed].some((words) => words.test(error.description))
              ? attempt(left - 1)
              : Effect.fail(error)
          )
        )
      return attempt(maxRetries)
    })
  return {
    get: (account) => use(account, async (entry) => (await entry.getPassword()) ?? undefined),
    set: (account, text) => use(account, (entry) => entry.setPassword(text)),
    remove: (account) => use(account, (entry) => entry.deleteCredential())
  }
}
