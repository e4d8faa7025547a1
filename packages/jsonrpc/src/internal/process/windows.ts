/**
 * Finding and quoting a command on Windows, where `npx` is the batch file `npx.cmd`. Node neither finds such a file nor
 * starts it without cmd.exe, which reads its command line as a program.
 */
import type { Environment } from "#base/platform"

const variable = (env: Environment, name: string): string | undefined =>
  Object.entries(env).find(([key]) => key.toUpperCase() === name)?.[1]

const entries = (list: string): ReadonlyArray<string> =>
  list
    .split(";")
    .map((entry) => entry.replaceAll('"', "").trim())
    .filter((entry) => entry !== "")

const join = (directory: string | undefined, path: string): string =>
  directory === undefined || /^([a-z]:|[\\/])/i.test(path) ? path : `${directory.replace(/[\\/]$/, "")}\\${path}`

export const isBatchFile = (path: string): boolean => /\.(cmd|bat)$/i.test(path)

/**
 * The files that a command may mean, best first. Unlike cmd.exe, a bare name is not looked for in the working
 * directory, where a project's own `npx.cmd` could stand in for the real one.
 */
export const candidates = (command: string, env: Environment, cwd: string | undefined): ReadonlyArray<string> => {
  const extensions = entries(variable(env, "PATHEXT") ?? ".COM;.EXE;.BAT;.CMD").filter((extension) =>
    /^\.(com|exe|bat|cmd)$/i.test(extension)
  )
  const names = /\.(com|exe|bat|cmd)$/i.test(command) ? [command] : extensions.map((extension) => command + extension)
  const directories = /[\\/:]/.test(command) ? [cwd] : entries(variable(env, "PATH") ?? "")
  return directories.flatMap((directory) => names.map((name) => join(directory, name)))
}

/**
 * A quote is doubled rather than escaped, so cmd.exe stays inside quotes however often the batch file passes the text
 * on. Quotes do not stop `%NAME%`; an empty substring of `%cd%` after each percent sign does.
 */
const quote = (text: string): string => {
  // The program's own parser halves the backslashes before a quote, the closing one included.
  const escaped = text.replace(/(?<!\\)\\+(?="|$)/g, "$&$&")
  return `"${escaped.replaceAll('"', '""').replaceAll("%", "%%cd:~,%")}"`
}

/** The line for `cmd.exe /d /s /c`, or nothing if an argument has a line break, which cmd.exe cannot carry. */
export const commandLine = (file: string, args: ReadonlyArray<string>): string | undefined =>
  args.some((arg) => /[\r\n]/.test(arg)) ? undefined : [file, ...args].map(quote).join(" ")
