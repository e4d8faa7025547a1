/** What the launcher does about paths, since on Linux a rule is a mount, and holds only for what was there at the start. */
import { existsSync, mkdirSync, realpathSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { extname, resolve } from "node:path"
import { holdsPath, type Rules } from "./rules.js"

const isGlob = (path: string): boolean => /[*?[]/.test(path)

export const real = (path: string): string => {
  const absolute = resolve(path.replace(/^~(?=$|\/)/, homedir()))
  return existsSync(absolute) ? realpathSync(absolute) : absolute
}

/** A path with an extension may be meant for a file or a folder. */
export const makeWritable = ({ filesystem }: Rules): void => {
  for (const path of filesystem.allowWrite.filter((one) => !isGlob(one) && !existsSync(one))) {
    if (extname(path) !== "") throw new Error(`${path} in allowWrite does not exist. Make it, or allow its folder`)
    mkdirSync(path, { recursive: true })
  }
}

/** What the runtime protects in a server's own folder, if that is writable. */
const guarded = `.mcp.json .vscode .idea .claude .git/config .git/hooks .gitconfig .gitmodules .ripgreprc
  .bashrc .bash_profile .profile .zshrc .zprofile`.split(/\s+/)

const identityOf = (path: string): string | undefined => {
  try {
    const { birthtimeMs, dev, ino } = statSync(path)
    return `${dev} ${ino} ${birthtimeMs}`
  } catch {
    return undefined
  }
}

/** Looks ten times a second for a denied path that has been made, replaced or removed. */
export const watchDenied = ({ filesystem }: Rules, onChange: (path: string) => void): void => {
  const isOwnWritable = filesystem.allowWrite.some((outer) => holdsPath(outer, real(".")))
  const paths = [...filesystem.denyRead, ...filesystem.denyWrite, ...(isOwnWritable ? guarded.map(real) : [])]
  const before = new Map(paths.map((path) => [path, identityOf(path)]))
  const timer = setInterval(() => {
    const changed = paths.find((path) => identityOf(path) !== before.get(path))
    if (changed === undefined) return
    clearInterval(timer)
    onChange(changed)
  }, 100)
}
