/** Turns off what the platform's HTTP clients do unasked. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { constTrue } from "effect/Function"
import * as FetchHttpClient from "effect/http/FetchHttpClient"
import * as HttpClient from "effect/http/HttpClient"

const manualRedirects = Effect.withFiber((fiber) => {
  const init = Context.getOrUndefined(fiber.context, FetchHttpClient.RequestInit)
  fiber.setContext(Context.add(fiber.context, FetchHttpClient.RequestInit, { ...init, redirect: "manual" }))
  return Effect.void
})

/**
 * A client that follows no redirect, since `fetch` would take our headers to any origin, and makes no span, since that
 * would record them and add others that CORS refuses.
 *
 * The options of `fetch` are amended while the request is prepared: only there are those of the client's own Layer in
 * reach, which a plain `provideService` would replace. `updateContext` puts the fiber's context back afterwards.
 */
export const withoutRedirectsOrSpans = (client: HttpClient.HttpClient): HttpClient.HttpClient =>
  client.pipe(
    HttpClient.tapRequest(() => manualRedirects),
    HttpClient.transformResponse(
      Effect.updateContext((context: Context.Context<never>) =>
        Context.add(context, HttpClient.TracerDisabledWhen, constTrue)
      )
    )
  )
