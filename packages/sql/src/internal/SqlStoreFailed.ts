import * as Effect from "#effect/Effect"
import * as Schema from "#effect/Schema"
import type { SqlError } from "#effect/sql/SqlError"
import { within } from "#base/grace"
import { printable } from "#base/text"

const advice = {
  InvalidKey: "Make one with `openssl rand -base64 32`",
  WrongKey: "Nothing was changed. Add that key to `keys`",
  UnknownVersion: "Nothing was changed. Upgrade effect-mcp-client",
  Damaged: "Nothing was changed. Restore the row, or delete it",
  InTransaction:
    "Use the store and its clients outside `sql.withTransaction`, or give PostgreSQL's pool more connections",
  Removed: "To start that owner anew, call `logins`, `values` or `layerOwner` again",
  NotRevoked:
    "Call `remove` again, with the `client` option if a secret is missing, or with `revoke: false` to give up",
  Unavailable: "Check that the database is PostgreSQL or SQLite, and can be read and written"
}

/** The SQL store could not be opened, read or written. */
export class SqlStoreFailed extends Schema.TaggedError<SqlStoreFailed>("effect-mcp-client/SqlStoreFailed")(
  "SqlStoreFailed",
  {
    reason: Schema.Literals([
      "InvalidKey",
      "WrongKey",
      "UnknownVersion",
      "Damaged",
      "InTransaction",
      "Removed",
      "NotRevoked",
      "Unavailable"
    ]),
    /** The reason in words. It quotes no key and nothing that is stored. */
    description: Schema.String,
    /** The error behind `Unavailable`. */
    cause: Schema.optional(Schema.Defect())
  }
) {
  override get message(): string {
    return printable(`the SQL store ${this.description}. ${advice[this.reason]}.`)
  }
}

/** The driver's own error is at the end of a short chain of causes. */
const chainOf = (error: Error, depth = 4): ReadonlyArray<Error> =>
  depth > 0 && error.cause instanceof Error ? [error, ...chainOf(error.cause, depth - 1)] : [error]

const hasCode = (error: Error, code: RegExp): boolean =>
  chainOf(error).some((one) => code.test(`${Reflect.get(one, "code")}`))

/** PostgreSQL's `serialization_failure` and `deadlock_detected`, after which the statement has changed nothing. */
const conflict = /^40(001|P01)$/

/**
 * Its `query_canceled`, of which the same holds. Effect 3's driver cancels an interrupted statement by its connection, so
 * a cancel that comes late hits the next statement there. A `statement_timeout` has this code too, so attempts are few.
 */
const cancelled = /^57014$/
const maxIfCancelled = 3

/** Each attempt that fails has lost to another replica's that succeeded. */
export const maxAttempts = 100

/** Runs a statement as a transaction of its own. Above READ COMMITTED, one that meets another is run again. */
export const run = <A>(statement: Effect.Effect<A, SqlError>, attempt = 1): Effect.Effect<A, SqlStoreFailed> =>
  Effect.catch(statement, (cause) => {
    if (attempt < (hasCode(cause, conflict) ? maxAttempts : hasCode(cause, cancelled) ? maxIfCancelled : 0)) {
      return Effect.andThen(within(Effect.never, Math.random() * attempt), run(statement, attempt + 1))
    }
    const words = chainOf(cause).findLast(({ message }) => message)?.message
    return Effect.fail(new SqlStoreFailed({ reason: "Unavailable", description: `is unavailable: ${words}`, cause }))
  })
