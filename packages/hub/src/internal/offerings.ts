/** What a hub knows of one server's tools, prompts and resources, while it runs and after it has stopped. */
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import * as Semaphore from "#effect/Semaphore"
import type { McpClient } from "effect-mcp-client/McpClient"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import * as Catalog from "./catalog.js"
import { offer } from "./offeredTools.js"
import type { Tool } from "./types.js"

export interface Settings {
  readonly name: string
  readonly catalogTtl?: Duration.Input | undefined
  readonly shelf: Catalog.Shelf | undefined
}

export class Offerings {
  /** Absent until the server has listed its tools, and after it has failed. */
  catalog: Catalog.Catalog | undefined
  /** The catalog's tools, by their names in the hub. */
  tools: ReadonlyMap<string, Tool> | undefined
  private readonly saving = Semaphore.makeUnsafe(1)

  constructor(
    private readonly settings: Settings,
    private readonly now: () => number
  ) {}

  /** In milliseconds. */
  age(): number {
    return this.catalog === undefined ? Infinity : this.now() - this.catalog.seenAt
  }

  isExpired(): boolean {
    return this.catalog === undefined || this.age() >= Duration.toMillis(this.settings.catalogTtl ?? "24 hours")
  }

  set(catalog: Catalog.Catalog | undefined): void {
    this.catalog = catalog
    this.tools = catalog && offer(this.settings.name, catalog.tools)
  }

  setTools(tools: ReadonlyArray<McpSchema.Tool>, instructions: string | undefined): void {
    this.set({ ...(this.catalog ?? Catalog.empty), tools, instructions, seenAt: this.now() })
  }

  /** Takes the stored catalog, unless it has expired or the server has been quicker. */
  readonly restore: Effect.Effect<void> = Effect.suspend(() =>
    Effect.map(this.settings.shelf?.load() ?? Effect.succeed(undefined), (stored) => {
      if (this.catalog !== undefined) return
      this.set(stored)
      if (this.isExpired()) this.set(undefined)
    })
  )

  /** Writes the catalog as it is when its turn comes, or removes the stored one if there is none. */
  readonly save: Effect.Effect<void> = Effect.suspend(() => {
    const { shelf } = this.settings
    return shelf ? this.saving.withPermits(1)(Effect.suspend(() => shelf.save(this.catalog))) : Effect.void
  })

  /** Asks a running server for these lists. */
  refresh(client: McpClient, lists: ReadonlyArray<Catalog.List>): Effect.Effect<void> {
    return Effect.flatMap(client.server, ({ capabilities }) => {
      const offered = lists.filter((list) => capabilities[list === "prompts" ? list : "resources"])
      const fetched = Effect.forEach(offered, (list) => Catalog.fetch(client, list), {
        concurrency: offered.length > 1 ? "unbounded" : 1
      })
      return Effect.map(fetched, (parts) => {
        if (this.catalog) this.catalog = Object.assign({ ...this.catalog, seenAt: this.now() }, ...parts)
      })
    })
  }
}
