export { withoutRedirectsOrSpans as restrain } from "#major/httpClient"
