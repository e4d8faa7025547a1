/** A command's end of a session: a client whose members run in the session's process. */
import { mask } from "#base/text"
import * as Peer from "effect-mcp-client/jsonrpc/Peer"
import * as Router from "effect-mcp-client/jsonrpc/Router"
import { Transport } from "effect-mcp-client/jsonrpc/Transport"
import type { CallOptions, Handler } from "effect-mcp-client/McpClient"
import type { McpError } from "effect-mcp-client/McpError"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import type { Done } from "#effect/Cause"
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import * as Exit from "#effect/Exit"
import * as Option from "#effect/Option"
import * as Queue from "#effect/Queue"
import * as Record from "#effect/Record"
import * as Schema from "#effect/Schema"
import * as Scope from "#effect/Scope"
import * as Stream from "#effect/Stream"
import * as Subscribable from "#major/subscribable"
import * as Failure from "../Failure.js"
import * as Terminal from "../terminal/terminal.js"
import { noSuch } from "../usage/suggest.js"
import * as Processes from "./processes.js"
import * as Protocol from "./protocol.js"
import * as Registry from "./registry.js"
import * as Socket from "./socket.js"

type OnElicit = Handler<McpSchema.ElicitParams, McpSchema.ElicitResult>

/** Gives nothing if the session is dead, and clears what it has left. */
export const reach = (
  entry: Registry.Entry,
  router?: Router.Router
): Effect.Effect<Peer.Peer | undefined, Failure.Failure | McpError, Scope.Scope> =>
  Effect.gen(function* () {
    const { address, name } = entry
    const socket = (yield* Registry.hasOwnSocket(entry))
      ? yield* Effect.catch(Socket.connect(address), Effect.succeed)
      : undefined
    if (socket !== undefined && !(socket instanceof Error)) {
      const transport = Socket.transport(`session ${name}`, socket)
      // The peer closes after its socket, and not before: a command that is about to exit has no use for a farewell.
      const scope = yield* Scope.make()
      const peer = yield* Peer.make({ ...Protocol.peerOptions, router }).pipe(
        Effect.provideService(Transport, transport),
        Scope.provide(scope)
      )
      yield* Effect.forkDetach(Effect.andThen(peer.closed, Scope.close(scope, Exit.void)))
      return peer
    }
    // It has ended since its record was read.
    if ((yield* Registry.find(name))?.file !== entry.file) return undefined
    const code = socket?.code ?? "ENOENT"
    if (["ENOENT", "ECONNREFUSED"].includes(code) && !Processes.isRunning(entry.process)) {
      return yield* Effect.as(Registry.clear(entry), undefined)
    }
    const text = `The session "${name}" cannot be reached at ${address} (${code}). "session stop ${name}" ends it.`
    return yield* new Failure.Failure({ kind: "Connection", text })
  })

export const missing = (name: string): Effect.Effect<never, Failure.Failure> =>
  Effect.flatMap(Registry.names, (names) =>
    Failure.usage(`${noSuch("session", name, names)} A session ends when it is stopped, or has been idle too long.`)
  )

export interface Options {
  readonly timeout: Duration.Duration | undefined
  readonly logLevel: McpSchema.LoggingLevel | undefined
  readonly onElicit: OnElicit
  /** The diagnostics that are shown then include the warnings. */
  readonly verbose: boolean
}

export interface Attachment extends Pick<Protocol.Attached, "allow" | "deny"> {
  readonly mcp: Protocol.Client
  readonly mask: (text: string) => string
}

/** What takes the session's messages about one call or stream. */
interface Listener {
  readonly emit: (items: ReadonlyArray<unknown>) => Effect.Effect<unknown>
  readonly onElicit?: OnElicit | undefined
}

const clientOf = (
  peer: Peer.Peer,
  attached: Protocol.Attached,
  listeners: Map<number, Listener>,
  timeout: Duration.Duration | undefined
): Attachment => {
  let { secrets } = attached
  let lastId = 0

  const listening = <A, E>(listener: Listener, request: (id: number) => Effect.Effect<A, E>) =>
    Effect.acquireUseRelease(
      Effect.sync(() => (listeners.set(++lastId, listener), lastId)),
      request,
      (id) => Effect.sync(() => listeners.delete(id))
    )

  const call = (member: Protocol.Invocation["member"], args: ReadonlyArray<unknown>, options: CallOptions = {}) => {
    const { cache, onElicit, onProgress = () => Effect.void } = options
    const limit = options.timeout ?? timeout
    // The items of a call are its progress.
    const emit: Listener["emit"] = (items) => Effect.forEach(items as ReadonlyArray<McpSchema.Progress>, onProgress)
    const invocation = { member, args, cache, timeout: limit === undefined ? undefined : Duration.toMillis(limit) }
    return Effect.map(
      listening({ emit, onElicit }, (id) => peer.request(Protocol.Call, { ...invocation, id })),
      (reply) => {
        secrets = reply.secrets
        return reply.value
      }
    )
  }

  const follow = <A>(subject: Protocol.Subject): Stream.Stream<A, McpError> =>
    Stream.unwrap(
      Effect.gen(function* () {
        const queue = yield* Queue.bounded<A, McpError | Done>(16)
        // The subject decides what the items are.
        const emit: Listener["emit"] = (items) => Queue.offerAll(queue, items as ReadonlyArray<A>)
        const following = listening({ emit }, (id) => peer.request(Protocol.Follow, { id, subject }))
        yield* Effect.forkScoped(Queue.into(following, queue))
        return Stream.fromQueue(queue)
      })
    )

  /** As on a client, these end with the connection, and never fail. */
  const events = <A>(topic: Protocol.Topic) => Stream.catch(follow<A>(topic), () => Stream.empty)
  const changes = follow("status").pipe(
    Stream.map((status) => Schema.decodeUnknownSync(Protocol.Status)(status)),
    Stream.catch((error) => Stream.succeed({ _tag: "Down", error } as const))
  )
  // Each passes on its arguments, and gives what the member of that name gave.
  const calls = Record.map(
    Protocol.calls,
    (count, member) =>
      (...args: Array<unknown>) =>
        call(member, args.slice(0, count), args[count] as CallOptions | undefined)
  ) as Pick<Protocol.Client, keyof typeof Protocol.calls>

  const mcp: Protocol.Client = {
    ...calls,
    name: attached.name,
    server: Effect.succeed(attached.server),
    status: Subscribable.make({ get: Effect.map(Stream.runHead(changes), Option.getOrThrow), changes }),
    watchTools: follow("watchTools"),
    watchPrompts: follow("watchPrompts"),
    watchResources: follow("watchResources"),
    watchResource: (uri) => follow({ uri }),
    logs: events("logs"),
    diagnostics: events("diagnostics"),
    stderr: events("stderr")
  }
  return { mcp, allow: attached.allow, deny: attached.deny, mask: (text) => mask(text, secrets) }
}

/** Leaving cancels whatever the command still has running. */
export const attach = (
  name: string,
  { logLevel, onElicit, timeout, verbose }: Options
): Effect.Effect<Attachment, Failure.Failure | McpError, Scope.Scope> =>
  Effect.gen(function* () {
    const entry = (yield* Registry.find(name)) ?? (yield* missing(name))
    const listeners = new Map<number, Listener>()
    const router = Router.empty.pipe(
      Router.handle(Protocol.Emit, ({ id, items }) => Effect.asVoid(listeners.get(id)?.emit(items) ?? Effect.void)),
      Router.handle(Protocol.Elicit, ({ id, params }) =>
        Effect.orDie((listeners.get(id)?.onElicit ?? onElicit)(params, { server: entry.server }))
      ),
      Router.handle(Protocol.Note, ({ text }) => (verbose ? Effect.void : Terminal.note(text)))
    )
    const peer = yield* reach(entry, router)
    if (peer === undefined) {
      const text = `The session "${name}" was killed, and its server's state is lost. Start it again.`
      return yield* new Failure.Failure({ kind: "Connection", text })
    }
    const attached = yield* peer.request(Protocol.Attach, { logLevel }, { timeout: timeout ?? "60 seconds" })
    if (attached.version !== Protocol.version) {
      return yield* Failure.usage(`Another version of this program started "${name}". Stop it, and start it again.`)
    }
    return clientOf(peer, attached, listeners, timeout)
  })
