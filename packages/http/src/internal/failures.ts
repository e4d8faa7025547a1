/** What a refusal or a network fault means, as a typed error. */
import * as Duration from "#effect/Duration"
import type { HttpClientError } from "#effect/http/HttpClientError"
import { detailsOf } from "#major/httpError"
import { isObject, mapStrings } from "#base/json"
import { secretsInPath } from "#base/secrets"
import { excerpt, mask, startOf } from "#base/text"
import { showUrl } from "#base/url"
import {
  ConnectionClosed,
  ConnectionFailed,
  HttpFailed,
  RemoteError,
  Unauthorized
} from "effect-mcp-client/jsonrpc/RpcError"
import { resolve } from "./address.js"
import { parseObject, type Response } from "./body.js"
import { parseDate } from "./dates.js"

/** Who failed, and how to make their text safe to keep. */
export interface Subject {
  readonly server: string
  readonly url: URL
  readonly mask: (text: string) => string
  readonly hasLogin: boolean
}

/** Masking comes before cutting, with room to spare, so that no secret is cut in two. */
export const safeExcerpt = ({ mask }: Subject, text: string): string =>
  excerpt(mask(startOf(text, 16 * 1024)).trim(), 500)

/** The JSON-RPC error in a body, whatever its id. */
export const remoteError = ({ mask, server }: Subject, method: string, body: string): RemoteError | undefined => {
  const value = parseObject(body)
  if (value?.jsonrpc !== "2.0" || !isObject(value.error)) return undefined
  const { code, data, message } = value.error
  if (typeof code !== "number" || !Number.isInteger(code) || typeof message !== "string") return undefined
  return new RemoteError({ server, method, code, remoteMessage: mask(message), data: mapStrings(data, mask) })
}

const millisUntil = (date: string, now: number): number => {
  // RFC 9110 allows no zone but GMT, and reads a year of two digits as at most 50 years away.
  const hasZone = /\s(?:[+-]\d{4}|[ECMP][SD]T)$/.test(date)
  return (hasZone ? Date.parse(date) : (parseDate(date, new Date(now).getUTCFullYear() + 50) ?? NaN)) - now
}

/** Reads `Retry-After`, which is a number of seconds or a date. A proxy may have added a second one after a comma. */
export const retryAfter = (value: string | undefined, now: number): Duration.Duration | undefined => {
  if (value === undefined) return undefined
  const seconds = /^\s*(\d+(?:\.\d+)?)\s*(?:,|$)/.exec(value)?.[1]
  const millis = seconds === undefined ? millisUntil(value.trim(), now) : Number(seconds) * 1000
  return Number.isFinite(millis) ? Duration.millis(Math.max(0, Math.ceil(millis))) : undefined
}

/** A server behind a proxy that adds a prefix names its paths without it, in a redirect or as its endpoint. */
const hintForPath = (subject: Subject, { source }: Response): string => {
  const { pathname } = subject.url
  const asked = resolve(source.request.url) ?? subject.url
  if (asked.pathname === pathname) return "Check the path of the URL: it often ends in /mcp or /sse."
  const advice =
    `${pathname}/`.endsWith(asked.pathname) && asked.pathname !== "/"
      ? "Add a slash to the end of the URL's path"
      : "A proxy may put the server under a prefix that it has not been told of, or send each request to another replica"
  return `That came from ${safeExcerpt(subject, mask(showUrl(asked), secretsInPath(asked)))}, which the server named. ${advice}.`
}

const hintFor = (subject: Subject, response: Response): string | undefined => {
  const { headers, status } = response
  if (status === 0) return "It redirects, and a browser does not show where to. Use the final URL."
  if (status === 407) return "A proxy on the way wants a user name and password."
  if (status === 404 || status === 405) return hintForPath(subject, response)
  const target = status >= 300 && status < 400 && headers.location ? resolve(headers.location, subject.url) : undefined
  if (target === undefined) return undefined
  const why =
    target.origin !== subject.url.origin
      ? "which is another origin"
      : status === 307 || status === 308
        ? "after too many redirects"
        : "in a way that would drop the message"
  return `It redirects to ${safeExcerpt(subject, showUrl(target))}, ${why}. If that is the server, use its URL.`
}

/** Amazon's API Gateway renames the header. */
export const challengeIn = ({ headers }: Pick<Response, "headers">): string | undefined =>
  headers["www-authenticate"] ?? headers["x-amzn-remapped-www-authenticate"]

const unauthorized = (subject: Subject, { headers, status }: Response, body: string): Unauthorized => {
  const challenge = challengeIn({ headers })
  const isPage = status === 403 && challenge === undefined && /html/i.test(headers["content-type"] ?? "")
  const advice = isPage
    ? "That is a web page, so a firewall or gateway may have refused the request before it reached the server"
    : status === 403 || subject.hasLogin
      ? "Check that the credentials allow this"
      : "Give it a valid token in `headers`, or a way to log in as `auth`"
  const said = body.trim() === "" ? "" : ` (${excerpt(safeExcerpt(subject, body))})`
  const reason = `it answered HTTP ${status}${said}. ${advice}`
  return new Unauthorized({ server: subject.server, reason, status, challenge: challenge && subject.mask(challenge) })
}

export const isDenial = ({ status }: Pick<Response, "status">): boolean => status === 401 || status === 403

/** 303 reports work that was done, and 501 and 503 decline it. After any other 5xx there is no telling. */
export const mayHaveRun = (status: number): boolean =>
  status === 0 || status === 303 || (status >= 500 && status !== 501 && status !== 503)

/** The error for a status that is not success, taken at its HTTP meaning. */
export const refusal = (subject: Subject, response: Response, body: string, now: number): HttpFailed | Unauthorized => {
  const { headers, status } = response
  if (isDenial(response)) return unauthorized(subject, response, body)
  return new HttpFailed({
    server: subject.server,
    status,
    mayHaveArrived: mayHaveRun(status),
    retryAfter: retryAfter(headers["retry-after"], now),
    body: safeExcerpt(subject, body) || undefined,
    hint: hintFor(subject, response)
  })
}

/** Whether a request that bore a session was refused for it. The specification says 404; many servers say 400. */
export const isSessionLost = (status: number, body: string): boolean =>
  status === 404 ||
  (status === 400 &&
    /(no valid|invalid|unknown|expired) session|session( id)? (not found|expired)|server not initialized/i.test(
      body.slice(0, 1024)
    ))

export const sessionLost = (subject: Subject, status: number, body: string, mayHaveArrived: boolean): HttpFailed =>
  new HttpFailed({
    server: subject.server,
    status,
    sessionExpired: true,
    mayHaveArrived,
    body: safeExcerpt(subject, body) || undefined,
    hint: "It no longer knows the session."
  })

/** An error and its causes, outermost first. */
export const causesOf = (error: unknown, depth = 8): ReadonlyArray<Record<string, unknown>> =>
  isObject(error) && depth > 0
    ? [error, ...causesOf(error.cause ?? (Array.isArray(error.errors) ? error.errors[0] : undefined), depth - 1)]
    : []

const untrusted = /CERT|UNABLE_TO_(GET|VERIFY)/
const unreached =
  /^(ECONNREFUSED|ENOTFOUND|ERR_NOT_PUBLIC|EAI_|UND_ERR_(CONNECT_TIMEOUT|INVALID_ARG|PRX)|ERR_SSL_WRONG_VERSION|Conn.*Refused)/

const precedesSending = ({ code, message, syscall }: Record<string, unknown>): boolean =>
  syscall === "connect" ||
  (typeof code === "string" && (unreached.test(code) || untrusted.test(code))) ||
  (typeof message === "string" && /^bad port|^Proxy response|before secure TLS/.test(message))

/** The platform's error holds the request and its headers, so only what lies under it is kept. */
const describe = ({ mask }: Subject, error: HttpClientError): string => {
  const text = causesOf(detailsOf(error).cause).findLast(
    ({ message }) => typeof message === "string" && message !== ""
  )?.message
  return excerpt(mask(typeof text === "string" ? text.trim() : (detailsOf(error).description ?? "the request failed")))
}

/** The error for a request or body that broke off, after the server may have acted. */
export const disconnected = (subject: Subject, error: HttpClientError): ConnectionClosed =>
  new ConnectionClosed({
    server: subject.server,
    reason: describe(subject, error),
    mayHaveArrived: true,
    cause: error.cause
  })

/** The error for a request that got no response. `isOpening` says that it only asked who is there. */
export const unanswered = (
  subject: Subject,
  error: HttpClientError,
  isOpening: boolean
): ConnectionFailed | ConnectionClosed => {
  const causes = causesOf(detailsOf(error).cause)
  // A browser gives one bare TypeError for every fault.
  const isOpaque = causes.length === 1 && error.cause instanceof TypeError
  if (!causes.some(precedesSending) && !(isOpaque && isOpening)) return disconnected(subject, error)
  const hint = isOpaque
    ? "Check that the server is running, and that its CORS rules allow this page"
    : causes.some(({ code }) => typeof code === "string" && untrusted.test(code))
      ? "If its certificate is from a private authority, add that to NODE_EXTRA_CA_CERTS. `Certificates.layer` gives one server an authority or a client certificate"
      : "Check the URL, and that the server is running"
  const reason = `${describe(subject, error)}. ${hint}`
  return new ConnectionFailed({ server: subject.server, reason, cause: error.cause })
}
