/** What a hub knows of one server's tools, prompts and resources, while it runs and after it has stopped. */
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import * as Semaphore from "#effect/Semaphore"
import { logWarning } from "#base/tracing"
import { Opaque } from "#base/opaque"
import { currentOwner, ownerOf } from "#client/context/owner"
import { type Offers, offersOf } from "#tools/resources/holdings"
import type { TransportError } from "effect-mcp-client/jsonrpc/RpcError"
import type { Transport } from "effect-mcp-client/jsonrpc/Transport"
import type { CallOptions, McpClient } from "effect-mcp-client/McpClient"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import * as McpSkills from "effect-mcp-client/McpSkills"
import type { CatalogStore, Snapshot, Stored } from "./catalogStore.js"
import { offer } from "./offeredTools.js"
import type { Tool } from "./types.js"

export interface Settings {
  readonly name: string
  readonly catalogTtl?: Duration.Input | undefined
  readonly store: CatalogStore | undefined
}

const empty: Snapshot = { seenAt: 0, tools: [], prompts: [], resources: [], resourceTemplates: [] }

/** The lists that are fetched when they are wanted. Tools are watched. */
export const lists = ["prompts", "resources", "resourceTemplates", "skills"] as const

export type List = (typeof lists)[number]

/** How long a listing may take before the last one is used in its place. */
const maxTotalTimeout = "5 seconds"

/** A list as it is now. It gives no field if the server does not answer. */
const fetchList = (client: McpClient, list: List): Effect.Effect<Partial<Snapshot>> => {
  const request: Effect.Effect<ReadonlyArray<unknown>, Error> = {
    prompts: client.listPrompts,
    resources: client.listResources,
    resourceTemplates: client.listResourceTemplates,
    skills: (options: CallOptions) => McpSkills.list(client, options)
  }[list]({ maxTotalTimeout })
  return Effect.matchEffect(request, {
    onSuccess: (items) => Effect.succeed({ [list]: items }),
    onFailure: (error) => Effect.as(logWarning(`A server's ${list} may be out of date. ${error.message}`), {})
  })
}

/** Whose a catalog is. */
export interface Owner {
  readonly id: string
  /** Whether its server is reached with `auth`, so that the owner can change. */
  readonly hasLogin: boolean
  /** Gives the `id` that it would have now, where that can change. */
  readonly current: Effect.Effect<string, TransportError> | undefined
  readonly login?: Transport["login"]
}

/** Gives a server's transport to `use` with no connection, if it can be had that way. */
export type Reach = <A>(use: (transport: Transport | undefined) => Effect.Effect<A>) => Effect.Effect<A | undefined>

const ownerOfClient = ({ [Opaque]: { context, supervisor } }: McpClient): Owner => {
  const { transport } = context
  const login = supervisor.latest().connection.login()
  return {
    id: ownerOf(transport, login),
    hasLogin: transport.login !== undefined || login !== "",
    current: transport.login && currentOwner(transport),
    login: transport.login
  }
}

/** The owner of a stored catalog, if it is that of the server now. */
const claim = ({ hasKey }: CatalogStore, stored: Stored, reach: Reach): Effect.Effect<Owner | undefined> => {
  if (hasKey && stored.hasLogin === false)
    return Effect.succeed({ id: stored.owner ?? "", hasLogin: false, current: undefined })
  if (!hasKey && stored.owner === undefined) return Effect.succeed(undefined)
  return reach((transport) =>
    transport === undefined
      ? Effect.succeed(undefined)
      : Effect.match(currentOwner(transport), {
          onFailure: () => undefined,
          onSuccess: (id) =>
            (stored.owner === undefined ? transport.login === undefined : stored.owner === id)
              ? {
                  id,
                  hasLogin: transport.login !== undefined,
                  current: transport.login && currentOwner(transport),
                  login: transport.login
                }
              : undefined
        })
  )
}

export class Catalog {
  /** Absent until the server has listed its tools, and after it has failed. */
  snapshot: Snapshot | undefined
  /** The catalog's tools, by their names in the hub. */
  tools: ReadonlyMap<string, Tool> | undefined
  owner: Owner | undefined
  private isSet = false
  private readonly saving = Semaphore.makeUnsafe(1)

  constructor(
    private readonly settings: Settings,
    private readonly now: () => number
  ) {}

  /** In milliseconds. */
  age(): number {
    return this.snapshot === undefined ? Infinity : this.now() - this.snapshot.seenAt
  }

  isExpired(): boolean {
    return this.snapshot === undefined || this.hasExpired(this.snapshot)
  }

  /** Absent while there is no snapshot. */
  offers(): Offers | undefined {
    if (this.snapshot === undefined) return undefined
    const { offers, resources, resourceTemplates } = this.snapshot
    return offers ?? { resources: resources.length + resourceTemplates.length > 0, skills: false }
  }

  private hasExpired({ seenAt }: Snapshot): boolean {
    return this.now() - seenAt >= Duration.toMillis(this.settings.catalogTtl ?? "24 hours")
  }

  set(snapshot: Snapshot | undefined, owner?: Owner): void {
    this.isSet = true
    this.snapshot = snapshot
    this.owner = owner
    this.tools = snapshot && offer(this.settings.name, snapshot.tools)
  }

  /** Takes what this client has just listed. The other lists stay only if they have the same owner. */
  setTools(client: McpClient, tools: ReadonlyArray<McpSchema.Tool>): void {
    const owner = ownerOfClient(client)
    const { capabilities, instructions } = client[Opaque].supervisor.latest().server
    const rest = (owner.id === this.owner?.id && this.snapshot) || empty
    this.set({ ...rest, tools, instructions, offers: offersOf(capabilities), seenAt: this.now() }, owner)
  }

  /** Whether the login that it was listed under is known to have ended. */
  readonly isOrphaned: Effect.Effect<boolean> = Effect.suspend(() => {
    const { owner } = this
    if (owner?.current === undefined) return Effect.succeed(false)
    const check = Effect.timeout(Effect.interruptible(owner.current), maxTotalTimeout)
    return Effect.match(check, { onFailure: () => false, onSuccess: (id) => id !== owner.id && this.owner === owner })
  })

  /** Takes the stored catalog, unless it has expired, is another's, or the server has been quicker to answer or to fail. */
  restore(reach: Reach): Effect.Effect<void> {
    const { store } = this.settings
    if (store === undefined) return Effect.void
    return Effect.flatMap(store.load(), (stored) =>
      Effect.map(
        stored && !this.hasExpired(stored) ? claim(store, stored, reach) : Effect.succeed(undefined),
        (owner) => {
          if (!this.isSet) this.set(owner && stored, owner)
        }
      )
    )
  }

  /** Writes the catalog as it is when its turn comes, or removes the stored one if there is none, or its login has ended. */
  readonly save: Effect.Effect<void> = Effect.suspend(() => {
    const { store } = this.settings
    if (store === undefined) return Effect.void
    const write = Effect.flatMap(this.isOrphaned, (isOrphaned) => {
      const { owner, snapshot } = this
      return store.save(
        snapshot && !isOrphaned ? { ...snapshot, owner: owner?.id, hasLogin: owner?.hasLogin } : undefined
      )
    })
    return this.saving.withPermits(1)(write)
  })

  /** Asks a running server for these lists. */
  refresh(client: McpClient, wanted: ReadonlyArray<List>): Effect.Effect<void> {
    return Effect.flatMap(client.server, ({ capabilities }) => {
      const declared = { ...offersOf(capabilities), prompts: capabilities.prompts }
      const offered = wanted.filter((list) => declared[list === "resourceTemplates" ? "resources" : list])
      const fetched = Effect.forEach(offered, (list) => fetchList(client, list), {
        concurrency: offered.length > 1 ? "unbounded" : 1
      })
      return Effect.map(fetched, (parts) => this.setLists(client, ...parts))
    })
  }

  /** Takes lists that this client has just given, if the catalog is its owner's. */
  setLists(client: McpClient, ...parts: ReadonlyArray<Partial<Snapshot>>): void {
    if (this.snapshot === undefined || this.owner?.id !== ownerOfClient(client).id) return
    this.snapshot = Object.assign({ ...this.snapshot, seenAt: this.now() }, ...parts)
  }
}
