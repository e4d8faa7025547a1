export { fromWeb, type HttpServerResponse, text } from "@effect/platform/HttpServerResponse"
