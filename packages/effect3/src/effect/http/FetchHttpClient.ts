export { layer, RequestInit } from "@effect/platform/FetchHttpClient"
