/** What an edit takes, and how it fails. */
import type { PlatformError } from "#effect/PlatformError"
import type { InvalidConfig } from "../model.js"
import type { Program } from "../programs.js"
import type { EditRefused } from "./EditRefused.js"

/** A server to write into a file. In each text, `${NAME}` and `${NAME:-default}` stand for an environment variable. */
export type NewEntry =
  | {
      readonly command: string
      readonly args?: ReadonlyArray<string> | undefined
      readonly env?: Readonly<Record<string, string>> | undefined
      readonly url?: undefined
    }
  | {
      readonly url: string
      readonly headers?: Readonly<Record<string, string>> | undefined
      readonly command?: undefined
    }

/** By whose rules a file is edited. */
export interface EditOptions {
  /** Whose file it is. By default, its path or `$schema` must say so, or it must hold nothing but servers. */
  readonly program?: Program | undefined
  /** The project whose entries count in Claude Code's `~/.claude.json`. Defaults to the current directory. */
  readonly workspace?: string | undefined
}

/** How an entry is added. */
export interface AddOptions extends EditOptions {
  /** Whether to overwrite an entry of that name. Defaults to `false`. */
  readonly replace?: boolean | undefined
}

/**
 * Why a file was left as it was.
 *
 * An edit fails with `InvalidConfig` if the file cannot be read, with a `PlatformError` if it cannot be written, and
 * otherwise with `EditRefused`:
 *
 * | `reason` | Meaning |
 * | --- | --- |
 * | `NameTaken` | The file has that name. `replace: true` overwrites its entry |
 * | `NoSuchServer` | The file lacks that name. `names` has those that it has |
 * | `UnknownProgram` | The file seems to belong to an unknown program. The `program` option says whose rules to follow |
 * | `Unsupported` | The file's program could not run the entry as it is meant |
 * | `ByHand` | The file is TOML, YAML or not UTF-8. After `add`, `snippet` has the text for a person to paste  |
 * | `Busy` | The file stayed locked, or another program kept changing it |
 */
export type EditError = EditRefused | InvalidConfig | PlatformError
