export { make, setHeader } from "@effect/platform/HttpClientRequest"
