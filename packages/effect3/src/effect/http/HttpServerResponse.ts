export { text } from "@effect/platform/HttpServerResponse"
