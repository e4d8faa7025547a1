export { encodeHex as encode } from "effect/Encoding"
