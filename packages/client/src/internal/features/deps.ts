import * as Effect from "#effect/Effect"
import type { Scope } from "#effect/Scope"
import type { ClientContext } from "../context/context.js"
import type { Inputs } from "../context/inputs.js"
import type { Operations } from "../session/operation.js"
import type { Sender } from "../session/sender.js"
import type { Supervisor } from "../session/supervisor.js"

/** What each feature is built from. */
export interface FeatureDeps {
  readonly context: ClientContext
  readonly inputs: Inputs
  readonly supervisor: Supervisor
  readonly operations: Operations
  readonly sender: Sender
}

/** Until the scope closes, a server that ends is restarted at once, and a hub does not stop it for being idle. */
export const keepAlive = ({ context, supervisor }: FeatureDeps): Effect.Effect<void, never, Scope> =>
  Effect.acquireRelease(
    Effect.sync(() => context.keepers++),
    () => Effect.sync(() => context.keepers--)
  ).pipe(Effect.andThen(supervisor.keepAlive))
