/** A digest of what an entry would do. Hosts store it, so what goes into it stays the same from release to release. */
import { sha256Of } from "#base/digest"
import { canonicalJson } from "#base/json"
import { reveal } from "#base/secrets"
import type { Draft, Values } from "./model.js"

type Part = string | { readonly name: string }

/** A text in which each credential stands as its name, in a form that no text can imitate. */
const partsOf = (text: string, credentials: ReadonlyMap<string, string>): ReadonlyArray<Part> =>
  [...credentials]
    .filter(([, value]) => value !== "")
    .toSorted(([, a], [, b]) => b.length - a.length)
    .reduce<ReadonlyArray<Part>>(
      (parts, [name, value]) =>
        parts.flatMap((part) =>
          typeof part === "string"
            ? part.split(value).flatMap((piece, at): Array<Part> => (at === 0 ? [piece] : [{ name }, piece]))
            : [part]
        ),
      [text]
    )

/**
 * The caller's own `credentials` count by name, so that one can be renewed, and cannot be guessed from the digest.
 * `workspace` is where a process starts if its entry names no folder.
 */
export const fingerprintOf = (
  entry: Draft,
  workspace: string | undefined,
  credentials: ReadonlyMap<string, string>
): string => {
  const open = (value: Values[string]) => value && partsOf(reveal(value), credentials)
  const table = (values: Values) => Object.fromEntries(Object.entries(values).map(([key, it]) => [key, open(it)]))
  const factsOf = () => {
    if (entry._tag === "Broken") return { problem: entry.error.description }
    const tools = { allow: entry.allow, deny: entry.deny }
    if (entry._tag === "Stdio") {
      const { args, command, cwd = workspace, env, sandbox } = entry
      return { ...tools, command, args: args.map(open), env: table(env), cwd, sandbox }
    }
    const { allowInsecureHttp, headers, headersHelper, oauth, tls, transport, url } = entry
    const login = oauth && { ...oauth, clientSecret: open(oauth.clientSecret) }
    const { origin } = new URL(reveal(url))
    const extras = { login, allowInsecureHttp, helper: open(headersHelper), tls: tls && [tls.ca, tls.cert] }
    return { ...tools, transport, origin, url: open(url), headers: table(headers), ...extras }
  }
  return sha256Of(canonicalJson({ name: entry.name, disabled: entry.disabled, ...factsOf() }) ?? "")
}
