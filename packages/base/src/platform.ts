export type Environment = Readonly<Record<string, string | undefined>>

/** What starting a child needs to know of this process. No platform service offers either fact. */
export interface Platform {
  readonly env: Environment
  readonly windows: boolean
}

interface GlobalProcess {
  readonly env?: Environment
  readonly platform?: string
  readonly pid?: number
  readonly kill?: (pid: number, signal: 0) => unknown
}

// The library is compiled without Node's types, and a browser has no `process`.
const globalProcess = (): GlobalProcess => (globalThis as { readonly process?: GlobalProcess }).process ?? {}

export const current = (): Platform => ({
  env: globalProcess().env ?? {},
  windows: globalProcess().platform === "win32"
})

/** The id of this process. */
export const pid = (): number | undefined => globalProcess().pid

/** Whether this machine has a process group with this id. Signal 0 only asks, and is never delivered. */
export const hasGroup = (id: number): boolean => {
  try {
    return id > 1 && globalProcess().kill?.(-id, 0) === true
  } catch {
    return false
  }
}
