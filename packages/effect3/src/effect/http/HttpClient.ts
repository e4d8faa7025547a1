export { HttpClient, mapRequestEffect } from "@effect/platform/HttpClient"
