/** The codes and tokens that a fake authorization server has issued, and the rules by which they are spent. */
import type { JsonObject } from "#base/json"

/** One person's consent to one client. Every code and token belongs to one, and ends with it. */
export interface Grant {
  readonly user: string
  readonly clientId: string
  readonly resource: string | undefined
  readonly scopes: ReadonlyArray<string>
  readonly redirectUri: string
  readonly codeChallenge: string
}

/** In milliseconds. */
export type Lifetimes = Readonly<Record<Kind, number>>

type Kind = "code" | "access" | "refresh"

interface Token {
  readonly kind: Kind
  readonly grant: Grant
  readonly scopes: ReadonlyArray<string>
  readonly expiresAt: number
}

export type Form = Readonly<Record<string, string | undefined>>

/** The body of a token response, and whom it concerns. */
export interface Outcome {
  readonly body: JsonObject & { readonly error?: string }
  readonly user?: string | undefined
}

export interface Tokens {
  readonly issueCode: (grant: Grant, now: number) => string
  /** Answers a token request. `codeChallenge` is the hash of its `code_verifier`. */
  readonly exchange: (form: Form, codeChallenge: string, now: number) => Outcome
  /** The grant of a live access token, with the token's own scopes. */
  readonly verify: (token: string, now: number) => Grant | undefined
  /** A refresh token takes its whole grant with it (RFC 7009). */
  readonly revokeToken: (token: string, clientId: string | undefined) => void
  readonly revokeUser: (user: string) => void
}

export const scopesIn = (scope: string | undefined): ReadonlyArray<string> => scope?.split(" ").filter(Boolean) ?? []

export const normalized = (resource: string | undefined): string | undefined =>
  resource !== undefined && URL.canParse(resource) ? new URL(resource).href : resource

/** `name` sets its tokens apart from those of another server. */
export const make = (name: string, lifetimes: Lifetimes): Tokens => {
  const tokens = new Map<string | undefined, Token>()
  const spent = new WeakSet<Token>()
  const revoked = new WeakSet<Grant | Token>()

  const issue = (kind: Kind, grant: Grant, scopes: ReadonlyArray<string>, now: number): string => {
    const text = `${kind}-${tokens.size + 1}-${name}`
    tokens.set(text, { kind, grant, scopes, expiresAt: now + lifetimes[kind] })
    return text
  }
  const isLive = (token: Token, now: number): boolean =>
    now < token.expiresAt && !revoked.has(token) && !revoked.has(token.grant)

  const exchange: Tokens["exchange"] = (form, codeChallenge, now) => {
    const isCode = form.grant_type === "authorization_code"
    if (!isCode && form.grant_type !== "refresh_token") return { body: { error: "unsupported_grant_type" } }
    const token = tokens.get(isCode ? form.code : form.refresh_token)
    const refuse = (why: string, error = "invalid_grant"): Outcome => ({
      body: { error, error_description: why },
      user: token?.grant.user
    })
    const what = isCode ? "The code" : "The refresh token"
    if (token?.kind !== (isCode ? "code" : "refresh")) return refuse(`${what} is unknown`)
    const { grant } = token
    if (form.client_id !== grant.clientId) return refuse(`${what} is another client's`)
    if (isCode && codeChallenge !== grant.codeChallenge) return refuse("The code_verifier does not match")
    if (isCode && (form.redirect_uri ?? grant.redirectUri) !== grant.redirectUri)
      return refuse("The redirect_uri differs")
    if (spent.has(token)) {
      // OAuth 2.1 takes a second use for a sign of theft.
      revoked.add(grant)
      return refuse(`${what} was used before`)
    }
    if (!isLive(token, now)) return refuse(`${what} has expired or was revoked`)
    if (normalized(form.resource ?? grant.resource) !== grant.resource) {
      return refuse("The resource differs", "invalid_target")
    }
    const scopes = isCode || form.scope === undefined ? grant.scopes : scopesIn(form.scope)
    if (!scopes.every((scope) => grant.scopes.includes(scope)))
      return refuse("A scope was not granted", "invalid_scope")
    spent.add(token)
    const body = {
      access_token: issue("access", grant, scopes, now),
      token_type: "Bearer",
      expires_in: Number.isFinite(lifetimes.access) ? Math.floor(lifetimes.access / 1000) : undefined,
      refresh_token: issue("refresh", grant, grant.scopes, now),
      scope: scopes.join(" ")
    }
    return { body, user: grant.user }
  }

  return {
    exchange,
    issueCode: (grant, now) => issue("code", grant, grant.scopes, now),
    verify: (text, now) => {
      const token = tokens.get(text)
      return token?.kind === "access" && isLive(token, now) ? { ...token.grant, scopes: token.scopes } : undefined
    },
    revokeToken: (text, clientId) => {
      const token = tokens.get(text)
      if (token && token.grant.clientId === clientId) revoked.add(token.kind === "access" ? token : token.grant)
    },
    revokeUser: (user) => {
      for (const { grant } of tokens.values()) if (grant.user === user) revoked.add(grant)
    }
  }
}
