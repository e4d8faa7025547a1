/** What a server tells of its work while that goes on: progress, logs and tasks. */
import * as Schema from "#effect/Schema"
import { optionalField } from "#major/schema"
import { optionalNumber, optionalString } from "./common.js"
import { hints, object, withFallback } from "./hints.js"

/** How far a call has come, in a unit of the server's choosing. */
export interface Progress {
  readonly progress: number
  /** What `progress` will reach, if the server knows. */
  readonly total?: number | undefined
  readonly message?: string | undefined
}
export const Progress: Schema.Codec<Progress> = object({
  progress: Schema.Number,
  total: optionalNumber,
  message: optionalString
})

/** The severities of syslog. The schema's `literals` run from least to most severe. */
export type LoggingLevel = "debug" | "info" | "notice" | "warning" | "error" | "critical" | "alert" | "emergency"
export const LoggingLevel: Schema.Literals<
  readonly ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]
> = Schema.Literals(["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"])

/** An entry of a server's log, sent over the protocol rather than to stderr. */
export interface LogMessage {
  readonly level: LoggingLevel
  /** The part of the server that wrote it. */
  readonly logger?: string | undefined
  /** Any JSON value, most often a string. Null when the server gives none. */
  readonly data: unknown
}
export const LogMessage: Schema.Codec<LogMessage> = object({
  level: LoggingLevel,
  logger: optionalString,
  data: withFallback(Schema.Unknown, () => null)
})

/** Where a task stands. It never leaves `completed`, `failed` or `cancelled`. */
export type TaskStatus = "working" | "input_required" | "completed" | "failed" | "cancelled"
export const TaskStatus: Schema.Literals<readonly ["working", "input_required", "completed", "failed", "cancelled"]> =
  Schema.Literals(["working", "input_required", "completed", "failed", "cancelled"])

/** A snapshot of a call that goes on in the server after its request was answered. */
export interface Task {
  /** Keep it to find the task again from another connection. */
  readonly taskId: string
  readonly status: TaskStatus
  /** The status in words, such as why it failed. */
  readonly statusMessage?: string | undefined
  /** An ISO 8601 time. */
  readonly createdAt?: string | undefined
  /** An ISO 8601 time. */
  readonly lastUpdatedAt?: string | undefined
  /** How long after its creation the server keeps it. Absent means without limit. `ttl` in 2025-11-25. */
  readonly ttlMs?: number | undefined
  /** The pause that the server asks for between polls. `pollInterval` in 2025-11-25. */
  readonly pollIntervalMs?: number | undefined
}
export const Task: Schema.Codec<Task> = object({
  taskId: Schema.String,
  status: TaskStatus,
  statusMessage: optionalString,
  createdAt: optionalString,
  lastUpdatedAt: optionalString,
  ttlMs: optionalField(Schema.Number, hints({ legacyKey: "ttl" })),
  pollIntervalMs: optionalField(Schema.Number, hints({ legacyKey: "pollInterval" }))
})
