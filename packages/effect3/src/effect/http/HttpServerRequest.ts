export { HttpServerRequest } from "@effect/platform/HttpServerRequest"
