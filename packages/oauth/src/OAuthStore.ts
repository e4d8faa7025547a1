/**
 * Where a person's logins are kept, one for each server URL. Provide one of these Layers to a client's Layer. Without
 * one, each client keeps its login in memory. Grants that need no person never use the store.
 */
import * as Context from "#effect/Context"
import type * as Effect from "#effect/Effect"
import type * as FileSystem from "#effect/FileSystem"
import * as Layer from "#effect/Layer"
import type * as Path from "#effect/Path"
import type * as KeyValueStore from "#effect/persistence/KeyValueStore"
import type { Login } from "./internal/Login.js"
import { OAuthStoreFailed } from "./internal/stored.js"
import * as stores from "./internal/stores.js"

export { type Login, OAuthStoreFailed }

/** What a store of your own provides. A `Login` is plain JSON, and holds secrets. */
export interface Service {
  /** The login for a server, named by its URL. This never waits for an `update`. */
  readonly get: (server: string) => Effect.Effect<Login | undefined, OAuthStoreFailed>
  /**
   * Replaces a login with what `f` makes of it, and gives what is stored after that; `undefined` removes it. No other
   * update of that server runs meanwhile, which is how a refresh token comes to be spent only once.
   */
  readonly update: <E>(
    server: string,
    f: (login: Login | undefined) => Effect.Effect<Login | undefined, E>
  ) => Effect.Effect<Login | undefined, E | OAuthStoreFailed>
}

/** The store. A client uses it if it is there, so it does not show among the client's requirements. */
export class OAuthStore extends Context.Service<OAuthStore, Service>()("effect-mcp-client/OAuthStore") {}

/** Keeps logins for as long as the Layer lives, shared by every client that it is provided to. */
export const layerMemory: Layer.Layer<OAuthStore> = Layer.effect(OAuthStore, stores.memory)

/**
 * Keeps each login under a key that begins `effect-mcp-client/oauth/`. A `KeyValueStore` has no lock, so refreshes take
 * turns only among the clients that share this Layer.
 */
export const layerKeyValueStore: Layer.Layer<OAuthStore, never, KeyValueStore.KeyValueStore> = Layer.effect(
  OAuthStore,
  stores.keyValue
)

/**
 * Keeps logins in one JSON file that only its owner can read. Processes may share it: `<path>.lock` is held for the
 * whole of a refresh, and expires ten seconds after its holder dies. A damaged file is reported and never overwritten.
 * The file and its folder are made at the first login.
 */
export const layerFile = (path: string): Layer.Layer<OAuthStore, never, FileSystem.FileSystem | Path.Path> =>
  Layer.effect(OAuthStore, stores.file(path))
