export { HttpClient, make, mapRequestEffect, transform } from "@effect/platform/HttpClient"
