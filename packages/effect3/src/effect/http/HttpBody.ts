export { raw } from "@effect/platform/HttpBody"
