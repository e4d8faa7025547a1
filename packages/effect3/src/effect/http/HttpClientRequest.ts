export { type HttpClientRequest, make, setHeaders } from "@effect/platform/HttpClientRequest"
