/** What a delivery must pass before anything acts on it: its size, its age and its Standard Webhooks signature. */
import * as Clock from "#effect/Clock"
import * as Effect from "#effect/Effect"
import * as Base64 from "#effect/encoding/Base64"
import * as Result from "#effect/Result"
import * as Stream from "#effect/Stream"
import { concatUint8Arrays, stringToUint8Array, uint8ArrayToString } from "uint8array-extras"
import { parseExact } from "#base/exactJson"
import { isObject, type JsonObject, parseJson } from "#base/json"

export const answer = (status: number, text: string): Response => new Response(text, { status })

const refuse = (status: number, text: string) => Effect.suspend(() => Effect.fail(answer(status, text)))

const prefix = "whsec_"
const maxBytes = 256 * 1024
const maxAgeSeconds = 300
const maxSignatures = 8

export const makeSecret = (): string => prefix + Base64.encode(crypto.getRandomValues(new Uint8Array(32)))

export interface Claim {
  readonly id: string
  readonly timestamp: string
  readonly signatures: ReadonlyArray<Uint8Array>
}

const tooLarge = refuse(413, "The body is over 256 KiB.")

/** What the headers say, where that is not enough to refuse the request. */
export const claimOf = ({ headers, method }: Request): Effect.Effect<Claim, Response> =>
  Effect.flatMap(Clock.currentTimeMillis, (now) => {
    if (method !== "POST") return Effect.fail(new Response(null, { status: 405, headers: { allow: "POST" } }))
    if (Number(headers.get("content-length")) > maxBytes) return tooLarge
    const [id = "", timestamp = "", signed = ""] = ["id", "timestamp", "signature"].map(
      (name) => headers.get(`webhook-${name}`) ?? ""
    )
    if (id === "" || !/^\d+$/.test(timestamp)) return refuse(400, "It needs a webhook-id and a webhook-timestamp.")
    if (Math.abs(now / 1000 - Number(timestamp)) > maxAgeSeconds)
      return refuse(400, "The timestamp is more than five minutes from now.")
    const signatures = signed
      .split(" ", maxSignatures)
      .flatMap((one) => (one.startsWith("v1,") ? (Result.getOrUndefined(Base64.decode(one.slice(3))) ?? []) : []))
    return Effect.succeed({ id, timestamp, signatures })
  })

const bytesOf = ({ body }: Request): Effect.Effect<Uint8Array, Response> =>
  Effect.suspend(() => {
    const chunks: Array<Uint8Array> = []
    let size = 0
    const onError = () => answer(400, "The body was cut short.")
    const stream = body ? Stream.fromReadableStream({ evaluate: () => body, onError }) : Stream.empty
    return Stream.runForEach(stream, (chunk: Uint8Array) =>
      (size += chunk.length) > maxBytes ? tooLarge : Effect.succeed(chunks.push(chunk))
    ).pipe(
      Effect.timeoutOrElse({ duration: "10 seconds", orElse: () => refuse(408, "The body took over ten seconds.") }),
      Effect.map(() => concatUint8Arrays(chunks))
    )
  })

const isSigned = async ({ id, signatures, timestamp }: Claim, body: Uint8Array, secret: string): Promise<boolean> => {
  const raw = Uint8Array.from(Result.getOrUndefined(Base64.decode(secret.slice(prefix.length))) ?? [])
  const key = await crypto.subtle.importKey("raw", raw, { name: "HMAC", hash: "SHA-256" }, false, ["verify"])
  const content = concatUint8Arrays([stringToUint8Array(`${id}.${timestamp}.`), body]).slice()
  const verdicts = signatures.map((signature) => crypto.subtle.verify("HMAC", key, signature.slice(), content))
  return (await Promise.all(verdicts)).includes(true)
}

export const verifiedBody = (request: Request, claim: Claim, secret: string): Effect.Effect<JsonObject, Response> =>
  Effect.gen(function* () {
    const bytes = yield* bytesOf(request)
    if (!(yield* Effect.promise(() => isSigned(claim, bytes, secret))))
      return yield* refuse(401, "The signature is wrong.")
    const body = parseJson(uint8ArrayToString(bytes), undefined, parseExact)
    return isObject(body) ? body : yield* refuse(400, "The body is no JSON object.")
  })
