/**
 * Answers a server's sampling requests with Effect's `LanguageModel`.
 *
 * ```ts
 * McpClient.layerStdio(command, { onSample: McpSampling.handler() })
 * ```
 *
 * `modelPreferences`, `includeContext` and `metadata` are left to `configure`: the choice of model stays the host's.
 */
import type { AiError } from "#effect/ai/AiError"
import * as LanguageModel from "#effect/ai/LanguageModel"
import * as Effect from "#effect/Effect"
import * as Schema from "#effect/Schema"
import type { NoInfer } from "#effect/Types"
import { dynamicToolkit } from "#major/ai"
import { printable } from "#base/text"
import { mediaTypes } from "#tools/images"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import * as Sampling from "./internal/sampling.js"
import * as Tools from "./internal/tool.js"

/** `approve` turned a request down. The model was not run. */
export class SamplingRefused extends Schema.TaggedError<SamplingRefused>("effect-mcp-client/SamplingRefused")(
  "SamplingRefused",
  {
    server: Schema.String,
    /** The reason that `approve` gave. The server is told it. */
    reason: Schema.optional(Schema.String)
  }
) {
  override get message(): string {
    return printable(
      `${this.server}: its request to run the model was not approved${this.reason ? `: ${this.reason}` : "."}`
    )
  }
}

/** A server's request, with `maxTokens` already held to the host's limit. */
export interface Request extends McpSchema.CreateMessageParams {
  /** The name of the server that asks. */
  readonly server: string
}

/** What the host lets a server do with its model. `E` and `R` are those of `approve`. */
export interface Options<E = never, R = never> {
  /**
   * Decides whether each request may run. Only `true` lets it, and the server is told a `reason`. By default all may, at
   * the host's expense, up to the client's `limits.maxSamples` for each call.
   */
  readonly approve?: ((request: Request) => Effect.Effect<boolean | { readonly reason: string }, E, R>) | undefined
  /**
   * The most tokens that a request may ask for. A higher `maxTokens` is lowered to this. By default, the server's own
   * is used.
   */
  readonly maxTokens?: number | undefined
  /**
   * Wraps the generation, to hand `maxTokens` and `temperature` to the provider with its `withConfigOverride`, or to
   * provide another model. Without it, an answer is still cut to `maxTokens`, but only after it has been paid for.
   */
  readonly configure?:
    | (<A, E2>(
        generation: Effect.Effect<A, E2, LanguageModel.LanguageModel>,
        request: Request
      ) => Effect.Effect<A, E2, LanguageModel.LanguageModel>)
    | undefined
  /** Whether the model is sent the images in a request. With `false`, each becomes a note. Defaults to `true`. */
  readonly images?: boolean | undefined
  /** The model's name, as the server is told it. Defaults to the name that the provider reports. */
  readonly model?: string | undefined
}

const toolkitOf = (tools: ReadonlyMap<string, McpSchema.Tool>) =>
  dynamicToolkit<unknown, unknown>(
    () => Object.fromEntries(Array.from(tools, ([name, tool]) => [name, Tools.describe<unknown, unknown>(name, tool)])),
    () => Effect.die(new Error("The tools of a sampling request are run by the server."))
  )

/**
 * Makes an `onSample` handler. The client's Layer then needs a `LanguageModel`.
 *
 * It cuts an answer at a stop sequence, and does not adapt the schemas of a request's own tools.
 */
export const handler =
  <E = never, R = never>(
    options: Options<E, R> = {}
  ): ((
    params: McpSchema.CreateMessageParams,
    context: { readonly server: string }
  ) => Effect.Effect<
    McpSchema.CreateMessageResult,
    AiError | SamplingRefused | NoInfer<E>,
    LanguageModel.LanguageModel | NoInfer<R>
  >) =>
  (params, { server }) =>
    Effect.gen(function* () {
      const request = { ...params, server, maxTokens: Math.min(params.maxTokens, options.maxTokens ?? Infinity) }
      const answer = options.approve ? yield* options.approve(request) : true
      if (answer !== true) return yield* new SamplingRefused({ server, ...(answer && { reason: answer.reason }) })
      const tools = yield* Tools.byModelName(params.tools ?? [])
      const generation = LanguageModel.generateText({
        prompt: yield* Sampling.promptOf(params, options.images === false ? [] : mediaTypes),
        toolkit: toolkitOf(tools),
        toolChoice: params.toolChoice?.mode,
        disableToolCallResolution: true
      })
      const response = yield* options.configure?.(generation, request) ?? generation
      return Sampling.resultOf(response, request, tools, options.model)
    })
