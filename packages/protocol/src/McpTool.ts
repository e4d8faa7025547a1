/**
 * A server's tool as a value, with Schemas for its input and output. Pass it to `call` or `stream`.
 *
 * ```ts
 * const Read = McpTool.make("read_text_file", { input: Schema.Struct({ path: Schema.String }), output: Contents })
 * ```
 */
import type * as Schema from "#effect/Schema"
import type { NoInfer } from "#effect/Types"
import type { AnyCodec } from "#major/schema"
import { Opaque } from "#base/opaque"
import * as Codec from "#jsonrpc/codec"
import type { CallToolResult } from "./McpSchema.js"

/** A tool that takes an `I` and gives an `O`. */
export interface McpTool<in out I, in out O> {
  readonly name: string
  readonly description: string | undefined
  readonly idempotent: boolean
  /** Absent where it takes no arguments. */
  readonly input: AnyCodec | undefined
  /** Absent where the output is the whole result. */
  readonly output: AnyCodec | undefined
  readonly [Opaque]: { readonly input: Codec.Codec<I>; readonly output: Codec.Codec<O> | undefined }
}

/** Describes a tool. Nothing is asked of the server until it is called. */
export const make = <I = void, II = void, O = CallToolResult, OI = O>(
  name: string,
  definition: {
    /** Encodes to the arguments object. Without it, the tool takes none. */
    readonly input?: Schema.Codec<I, II>
    /**
     * Decodes `structuredContent`. Where the server sends none, it decodes the result's text: as JSON, or else as it
     * stands. Without it, the output is the whole result.
     */
    readonly output?: Schema.Codec<O, OI>
    readonly description?: string | undefined
    /** Whether running it twice is harmless, so that a call cut short may be sent again. Default false. */
    readonly idempotent?: boolean | undefined
  } = {}
): McpTool<NoInfer<I>, NoInfer<O>> => ({
  name,
  description: definition.description,
  idempotent: definition.idempotent ?? false,
  input: definition.input,
  output: definition.output,
  [Opaque]: { input: Codec.make(definition.input), output: definition.output && Codec.make(definition.output) }
})

/** What `call` takes for a tool, before it is encoded: `McpTool.Input<typeof Read>`. */
export type Input<T> = T extends McpTool<infer I, infer _O> ? I : never

/** What `call` gives for a tool, once it is decoded: `McpTool.Output<typeof Read>`. */
export type Output<T> = T extends McpTool<infer _I, infer O> ? O : never
