export { type HttpClientResponse } from "@effect/platform/HttpClientResponse"
