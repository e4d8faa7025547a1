export { type HttpBody, raw, text } from "@effect/platform/HttpBody"
