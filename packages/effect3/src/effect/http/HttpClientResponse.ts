export { fromWeb, type HttpClientResponse } from "@effect/platform/HttpClientResponse"
