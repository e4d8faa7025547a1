export { HttpClient, make, mapRequestEffect } from "@effect/platform/HttpClient"
