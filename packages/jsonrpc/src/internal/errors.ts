/** Making one transport error from another. */
import * as Cause from "#effect/Cause"
import * as Option from "#effect/Option"
import { ConnectionClosed, InvalidPayload, type TransportError } from "../RpcError.js"

/** Another error of the same class, with some fields changed. */
export const amend = <E extends Error>(error: E, changes: Partial<E>): E =>
  Reflect.construct(error.constructor, [Object.assign({ cause: error.cause }, error, changes)])

/** A transport's own error or, since a bug in it must not leave calls hanging, one that carries its defect. */
export const reasonOf = (server: string, cause: Cause.Cause<TransportError>): TransportError =>
  Option.getOrElse(
    Cause.findErrorOption(cause),
    () => new ConnectionClosed({ server, reason: "its transport broke", cause: Cause.squash(cause) })
  )

/** The end of a connection, as the error of a call that had been sent on it. */
export const afterSending = (error: TransportError): TransportError =>
  "mayHaveArrived" in error
    ? amend(error, { mayHaveArrived: true })
    : new ConnectionClosed({ server: error.server, reason: error.message, cause: error, mayHaveArrived: true })

/** What was to be sent is invalid. */
export const notSent = (server: string, method: string, path: InvalidPayload["path"], reason: string): InvalidPayload =>
  new InvalidPayload({ server, method, direction: "outgoing", path, reason })
