/** Where the command line keeps logins: in a file, or after `keychain` in the system's keychain. */
import { when } from "#base/files"
import { parse, unavailable } from "#oauth/stores/stored"
import { FileSystem } from "#effect/FileSystem"
import type { Path } from "#effect/Path"
import * as Keychain from "effect-mcp-client/node/Keychain"
import * as OAuthStore from "effect-mcp-client/OAuthStore"
import * as Effect from "#effect/Effect"
import * as Layer from "#effect/Layer"
import { join } from "node:path"
import { writeText } from "../arguments/files.js"
import type { Failure } from "../Failure.js"
import { stateFolder } from "./stateFolder.js"

const service = "effect-mcp-client"
const file = join(stateFolder, "logins.json")

/** While it is there, logins are in the keychain. */
const marker = join(stateFolder, "keychain.json")

const hasMoved = Effect.flatMap(FileSystem, (fs) => Effect.mapError(fs.exists(marker), unavailable(marker)))

export const place: Effect.Effect<string, OAuthStore.OAuthStoreFailed, FileSystem> = Effect.map(hasMoved, (is) =>
  is ? "the keychain" : file
)

/** A login moves when it is next written, under the file's lock, so a command that runs during a move loses none. */
export const layer: Layer.Layer<OAuthStore.OAuthStore, never, FileSystem | Path> = Layer.effect(
  OAuthStore.OAuthStore,
  Effect.gen(function* () {
    const plain = yield* Effect.provide(OAuthStore.OAuthStore, OAuthStore.layerFile(file))
    const keychain = yield* Effect.provide(OAuthStore.OAuthStore, Keychain.layer(service))
    const moved = Effect.provideService(hasMoved, FileSystem, yield* FileSystem)
    return {
      get: (server) =>
        Effect.gen(function* () {
          const left = yield* plain.get(server)
          return (yield* moved) ? ((yield* keychain.get(server)) ?? left) : left
        }),
      update: (server, f) =>
        Effect.gen(function* () {
          let kept: OAuthStore.Login | undefined
          const left = yield* plain.update(server, (own) =>
            Effect.gen(function* () {
              if (!(yield* moved)) return yield* f(own)
              kept = yield* keychain.update(server, (login) => f(login ?? own))
              return undefined
            })
          )
          return kept ?? left
        })
    }
  })
)

/** Gives how many were moved. Nothing changes unless the keychain can keep a secret. */
export const move: Effect.Effect<
  number,
  Failure | Keychain.KeychainFailed | OAuthStore.OAuthStoreFailed,
  FileSystem | Path
> = Effect.gen(function* () {
  const keychain = Keychain.make(service)
  yield* Effect.andThen(keychain.set("trial", "trial"), keychain.remove("trial"))
  yield* writeText(marker, `${JSON.stringify({ version: 1 })}\n`, true)
  const text = yield* (yield* FileSystem)
    .readFileString(file)
    .pipe(when("NotFound", ""), Effect.mapError(unavailable(file)))
  const servers = [...(yield* parse(file, text)).keys()]
  const store = yield* Effect.provide(OAuthStore.OAuthStore, layer)
  for (const server of servers) yield* store.update(server, Effect.succeed)
  return servers.length
})
