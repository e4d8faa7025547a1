/** Turns off what the platform's HTTP clients do unasked. */
import * as FetchHttpClient from "@effect/platform/FetchHttpClient"
import * as HttpClient from "@effect/platform/HttpClient"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as FiberRef from "effect/FiberRef"
import { constTrue, identity } from "effect/Function"
import * as Option from "effect/Option"

const manualRedirects = FiberRef.update(FiberRef.currentContext, (context) =>
  Context.add(context, FetchHttpClient.RequestInit, {
    ...Option.getOrUndefined(Context.getOption(context, FetchHttpClient.RequestInit)),
    redirect: "manual"
  })
)

/**
 * A client that follows no redirect, since `fetch` would take our headers to any origin, and makes no span, since that
 * would record them and add others that CORS refuses.
 *
 * The options of `fetch` are amended while the request is prepared: only there are those of the client's own Layer in
 * reach, which a plain `provideService` would replace. So would `HttpClient.withScope`, which prepares it further out.
 */
export const withoutRedirectsOrSpans = (client: HttpClient.HttpClient): HttpClient.HttpClient =>
  client.pipe(
    HttpClient.tapRequest(() => manualRedirects),
    HttpClient.transformResponse(Effect.locallyWith(FiberRef.currentContext, identity)),
    HttpClient.withTracerDisabledWhen(constTrue)
  )
