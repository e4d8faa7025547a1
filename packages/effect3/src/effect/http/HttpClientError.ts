export { type HttpClientError } from "@effect/platform/HttpClientError"
