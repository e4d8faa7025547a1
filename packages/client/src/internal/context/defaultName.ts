import * as Context from "#effect/Context"
import * as Effect from "#effect/Effect"
import * as Option from "#effect/Option"

/** What a hub calls the server that it is connecting to. */
export interface DefaultName {
  readonly _: unique symbol
}

export const DefaultName: Context.Service<DefaultName, string> = Context.Service("effect-mcp-client/DefaultName")

/** The options of a client, with that name unless they have their own. */
export const named = <O extends { readonly name?: string | undefined }>(options: O): Effect.Effect<O> =>
  Effect.map(Effect.serviceOption(DefaultName), (name) => ({
    ...options,
    name: options.name ?? Option.getOrUndefined(name)
  }))
