/** The value that the watchers of a topic share. It belongs to the credentials that it was fetched with. */
import * as Latch from "#major/latch"
import * as Broadcast from "#base/broadcast"
import { isTooDeep } from "#base/json"

const isSame = (a: unknown, b: unknown): boolean =>
  !isTooDeep(a) && !isTooDeep(b) && JSON.stringify(a) === JSON.stringify(b)

export class Latest {
  readonly values: Broadcast.Broadcast<unknown> = Broadcast.make({ latestOnly: true })
  /** Open while it needs to be fetched again. */
  readonly outdated: Latch.Latch = Latch.makeUnsafe()
  private identity: string | undefined
  private value: unknown

  /** Drops the value, and any that is on its way, if these credentials are others. */
  holdTo(identity: string): void {
    if (identity === this.identity) return
    this.identity = identity
    this.value = undefined
    this.values.forget()
    Latch.openUnsafe(this.outdated)
  }

  /** Publishes a value that differs or was announced, and gives whether it differs. */
  offer(identity: string, value: unknown, isAnnounced: boolean): boolean {
    if (identity !== this.identity) return true
    const differs = !isSame(this.value, value)
    if (isAnnounced || differs) this.values.publish((this.value = value))
    return differs
  }
}
