export { HttpClient } from "@effect/platform/HttpClient"
