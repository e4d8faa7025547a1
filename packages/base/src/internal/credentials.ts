/**
 * Which secrets are surely credentials. Only those are masked in results, where a masked project id would be a wrong
 * result. `secrets.ts` guesses more freely, for errors and logs.
 */
import { percentDecode } from "./url.js"

const credentialName =
  /(^key|(api|access|secret|private|license|subscription|service-role)-?key|secret|token|passw(or)?d|passphrase|(^|-)(pass|pat|auth|authorization)|-pwd)$/

/** These tokens are places in a list, or names of requests. */
const otherToken = /(page|next|progress|continuation|sync|idempotency)-?token$/

/** For a header, a variable, a flag, a query parameter or a key in JSON. */
export const isCredentialName = (name: string): boolean => {
  const words = name
    .replace(/([a-z])([A-Z])/g, "$1-$2")
    .replaceAll("_", "-")
    .replace(/^-+/, "")
    .replace(/-\d+$/, "")
    .toLowerCase()
  return credentialName.test(words) && !otherToken.test(words)
}

export const withoutScheme = (value: string): string => value.replace(/^(basic|bearer|dpop|token) +/i, "")

/** A value that is a credential, and those that it wraps: the password in Basic, and the value of a cookie. */
export const partsOf = (value: string): ReadonlyArray<string> => {
  const [, basic] = /^basic +((?:[a-z\d+/]{4})*(?:[a-z\d+/]{2}==|[a-z\d+/]{3}=)?)$/i.exec(value) ?? []
  const [, password] = /:(.+)/.exec(basic ? atob(basic) : "") ?? []
  const cookies = Array.from(value.matchAll(/(?:^|; *)[\w.-]+=([^;=]{16,}=*)/g), ([, one = ""]) => one)
  return [withoutScheme(value), ...(password ? [password] : []), ...cookies]
}

/** Such as `OPENAI_KEY`. Many things are called a key, so the value has to look generated too. */
const isGeneratedKey = (name: string, value: string): boolean =>
  /key(.\d+)?$/i.test(name) &&
  !/public|publishable|project|idempotency/i.test(name) &&
  /(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{20}/i.test(value)

/** Such as `true`, `oauth`, a contract's address, or the path or name under which the credential is kept. */
const isSetting = (value: string): boolean =>
  /^(true|false|none|null|basic|bearer|oauth2?|)$|^[~.]?\/.*\.\w+$|^\$\{|^0x[\da-f]{40}$|^[a-z-]{1,20}(\/[a-z-]{1,20})+$/i.test(
    value
  )

export const passwordInUrl = (text: string): ReadonlyArray<string> =>
  /:\/\/[^\s/:@]*:([^\s/@]+)@/.exec(text)?.slice(1) ?? []

/** What follows the scheme of an `Authorization` header that is written out. */
export const tokenInHeader = (text: string): ReadonlyArray<string> =>
  /\b(?:Bearer|Basic) ([\w.~+/=-]{8,})/.exec(text)?.slice(1) ?? []

/** Those that a text holds whatever it is called: in a URL, or in a header that is written out. */
const within = (text: string): ReadonlyArray<string> => [
  ...passwordInUrl(text).flatMap((password) => [password, percentDecode(password)]),
  ...tokenInHeader(text),
  ...Array.from(text.matchAll(/(?:^|[?&])([\w-]+)(?:=|:(?!\/\/) ?)([^&#\s]+)/g)).flatMap(([, name = "", value = ""]) =>
    isCredentialName(name) && !isSetting(value) ? [percentDecode(value)] : []
  )
]

/** The credentials in a value that goes by this name. */
export const credentialsIn = (name: string, value: string): ReadonlyArray<string> =>
  (isCredentialName(name) || isGeneratedKey(name, value)) && !isSetting(value) ? partsOf(value) : within(value)

export const credentialsInArguments = (args: ReadonlyArray<string>): ReadonlyArray<string> =>
  args.flatMap((arg, at) => {
    const flag = args[at - 1] ?? ""
    return flag.startsWith("--") && !arg.startsWith("-") ? credentialsIn(flag, arg) : within(arg)
  })
