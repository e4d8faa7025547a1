import * as Encoding from "effect/Encoding"
import * as Result from "../Result.js"

export { encodeBase64 as encode } from "effect/Encoding"

export const decode = (text: string): Result.Result<Uint8Array, unknown> =>
  Result.fromEither(Encoding.decodeBase64(text))
