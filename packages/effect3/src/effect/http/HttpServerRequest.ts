export { HttpServerRequest, toWeb } from "@effect/platform/HttpServerRequest"
