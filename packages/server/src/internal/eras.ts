/** The protocol on one connection of a server, in whichever of its revisions each request is. */
import * as Effect from "#effect/Effect"
import { childOf } from "#base/json"
import { statelessVersion } from "#protocol/revisions"
import type { Connection } from "./context.js"
import type { Era } from "./era.js"
import * as Handshake from "./handshake.js"
import type { State } from "./state.js"
import * as Stateless from "./stateless.js"

/** Whether a request is of 2026-07-28 or later. */
export const isStateless = ({ protocols }: State, method: string, params: unknown): boolean =>
  protocols.includes(statelessVersion) &&
  (protocols.length === 1 ||
    method === "server/discover" ||
    childOf(childOf(params, "_meta"), "io.modelcontextprotocol/protocolVersion") !== undefined)

/** It is told of changes until `end`. */
export const open = (state: State, connection: Connection): Era => {
  const [stateless, handshake] = [Stateless.make(state, connection), Handshake.make(state, connection)]
  const era: Era = {
    handle: (request) => (isStateless(state, request.method, request.params) ? stateless : handshake).handle(request),
    announce: (change) => Effect.andThen(stateless.announce(change), handshake.announce(change)),
    subscriptions: () => stateless.subscriptions() + handshake.subscriptions(),
    end: () => {
      state.open.delete(era)
      for (const one of [stateless, handshake]) one.end()
    }
  }
  state.open.add(era)
  return era
}
