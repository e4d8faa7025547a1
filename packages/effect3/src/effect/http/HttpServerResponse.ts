export { empty, fromWeb, type HttpServerResponse, stream, text } from "@effect/platform/HttpServerResponse"
