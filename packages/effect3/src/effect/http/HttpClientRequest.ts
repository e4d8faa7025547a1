export { bodyText, get, make, post } from "@effect/platform/HttpClientRequest"
