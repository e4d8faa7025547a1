/** Where logins and the records of sessions are kept. */
import { homedir } from "node:os"
import { isAbsolute, join } from "node:path"

const chosen = [process.env["XDG_STATE_HOME"], process.platform === "win32" && process.env["LOCALAPPDATA"]].find(
  (folder) => typeof folder === "string" && isAbsolute(folder)
)

export const stateFolder: string = join(chosen || join(homedir(), ".local/state"), "effect-mcp-client")
