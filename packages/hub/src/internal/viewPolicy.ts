/** What a view's page may do in a browser. A server's text gets into a header only if it is an origin, with perhaps a path. */
import { asList, childOf } from "#base/json"

/** Not `*`, a scheme alone or a whole top-level domain, each of which is every host. */
const origin = /^((https?|wss?):\/\/)?(\*\.[a-z\d-]+\.)?[a-z\d][a-z\d-]*(\.[a-z\d-]+)*(:\d{1,5})?(\/[\w./~%@-]*)?$/i

/** Servers refuse a header of over 8 kB or so. */
const [maxOrigins, maxLength] = [16, 100]

export const policyOf = (csp: unknown): string => {
  const listed = (key: string) =>
    asList(childOf(csp, key))
      .filter((one) => typeof one === "string" && one.length <= maxLength && origin.test(one))
      .slice(0, maxOrigins)
      .join(" ")
  const resources = listed("resourceDomains")
  return [
    "default-src 'none'",
    `script-src 'self' 'unsafe-inline' ${resources}`,
    `style-src 'self' 'unsafe-inline' ${resources}`,
    `img-src 'self' data: ${resources}`,
    `media-src 'self' data: ${resources}`,
    `font-src ${resources || "'none'"}`,
    `connect-src ${listed("connectDomains") || "'none'"}`,
    `frame-src ${listed("frameDomains") || "'none'"}`,
    `base-uri ${listed("baseUriDomains") || "'self'"}`,
    "object-src 'none'",
    "form-action 'none'"
  ]
    .map((directive) => directive.trim())
    .join("; ")
}

const features = {
  camera: "camera",
  microphone: "microphone",
  geolocation: "geolocation",
  clipboardWrite: "clipboard-write"
}

export const allowOf = (permissions: unknown): string =>
  Object.entries(features)
    .flatMap(([key, feature]) => (childOf(permissions, key) ? [feature] : []))
    .join("; ")
