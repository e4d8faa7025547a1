/** What `session start` and the process that it starts tell each other. It goes over a pipe, as it holds secrets. */
import { isObject } from "#base/json"
import * as Duration from "#effect/Duration"
import * as Redacted from "#effect/Redacted"
import { createHash } from "node:crypto"
import type { Failure } from "../Failure.js"
import type { Target } from "../server/target.js"
import type { ServerFlags } from "../usage/flags.js"

export interface Settings extends Pick<ServerFlags, "account" | "protocol" | "runHelper"> {
  readonly target: Target
  readonly idleTimeout: Duration.Duration
}

export type Outcome =
  | { readonly _tag: "Started" | "Taken" }
  | { readonly _tag: "Failed"; readonly kind: Failure["kind"]; readonly text: string }

export const encode = (settings: Partial<Settings>): string =>
  JSON.stringify(settings, function (this: Readonly<Record<string, unknown>>, key, value: unknown) {
    // `value` has been through `toJSON`, which hides a secret.
    const own = this[key]
    if (Redacted.isRedacted(own)) return { $redacted: Redacted.value(own) }
    return Duration.isDuration(own) ? { $millis: String(Duration.toMillis(own)) } : value
  })

export const decode = (text: string): Settings =>
  JSON.parse(text, (_, value: unknown) => {
    if (!isObject(value)) return value
    if (typeof value["$redacted"] === "string") return Redacted.make(value["$redacted"])
    return typeof value["$millis"] === "string" ? Duration.millis(Number(value["$millis"])) : value
  })

/** Equal for two starts of one server. A local server's command means something else in another folder. */
export const digestOf = ({ account, protocol, target }: Settings): string =>
  createHash("sha256")
    .update(encode({ account, protocol, target }))
    .update(target._tag === "Stdio" ? process.cwd() : "")
    .digest("hex")
