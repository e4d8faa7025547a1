export { HttpServer } from "@effect/platform/HttpServer"
