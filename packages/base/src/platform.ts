export type Environment = Readonly<Record<string, string | undefined>>

/** What starting a child needs to know of this process. No platform service offers either fact. */
export interface Platform {
  readonly env: Environment
  readonly windows: boolean
}

export const current = (): Platform => {
  // The library is compiled without Node's types, and a browser has no `process`.
  const { process } = globalThis as { readonly process?: { readonly env?: Environment; readonly platform?: string } }
  return { env: process?.env ?? {}, windows: process?.platform === "win32" }
}
