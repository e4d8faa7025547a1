/** The client's interface and options, and the protocol's types that they name. */
import type * as Effect from "#effect/Effect"
import type * as Stream from "#effect/Stream"
import type * as Peer from "effect-mcp-client/jsonrpc/Peer"
import type * as Router from "effect-mcp-client/jsonrpc/Router"
import type { RpcError } from "effect-mcp-client/jsonrpc/RpcError"

/** An initialized language server. Closing its scope sends `shutdown`, then `exit`. */
export interface LspClient {
  readonly server: Server
  /** Opens a document, which need not exist on disk. For one that is open already, this is `change`. */
  readonly open: (document: Document) => Effect.Effect<void, RpcError>
  /**
   * Replaces the whole text of an open document, and counts its version up. A server that asks for increments gets the
   * lines that differ. One that asks for no changes gets nothing, and its diagnostics stay as they were.
   */
  readonly change: (uri: string, text: string) => Effect.Effect<void, RpcError>
  /** Tells a server that asks for saves that an open document was saved. It writes no file: do that first. */
  readonly save: (uri: string) => Effect.Effect<void, RpcError>
  /** Does nothing for a document that is not open. */
  readonly close: (uri: string) => Effect.Effect<void, RpcError>
  /**
   * The latest report on each document, then each new one. A server that only answers pulls is asked after each edit.
   * The stream fails if the connection is lost; a pull that fails is logged as a warning.
   */
  readonly diagnostics: Stream.Stream<Report, RpcError>
  /**
   * The diagnostics of one document since its last edit, then each new list. A pull that fails fails this stream.
   *
   * If the server pushes diagnostics, as `typescript-language-server` 5 does, the client passes on each report unless
   * it is for an earlier version. Such a server cannot say that it has finished. It may send an empty list first, or
   * nothing after an edit, so filter or debounce the stream and set a timeout.
   *
   * If the server declares `diagnosticProvider`, as TypeScript 7 does, the client pulls diagnostics for open documents
   * after each edit and refresh, while a stream is being read. If a server does both, a report combines the two. An
   * edit clears that document's report. A refresh clears all pulled reports, as does any edit if the server has
   * `interFileDependencies`.
   *
   * A pull that the server cancels is retried five times, unless it says `retriggerRequest: false`. A pull that fails
   * makes `diagnosticsOf` fail, and the next stream asks again, so `Effect.retry` works. A pushed report that is
   * invalid is skipped, and appears in `peer.diagnostics`.
   */
  readonly diagnosticsOf: (uri: string) => Stream.Stream<ReadonlyArray<Diagnostic>, RpcError>
  /** Any request. Interrupting it sends `$/cancelRequest`. */
  readonly request: Peer.Peer["request"]
  /** Sends any notification, as `Peer` does. */
  readonly notify: Peer.Peer["notify"]
  /** The connection underneath, for the server's other notifications and for what was skipped. */
  readonly peer: Peer.Peer
}

/** What the server said of itself in answer to `initialize`. */
export interface Server {
  readonly info: { readonly name: string; readonly version?: string | undefined } | undefined
  readonly capabilities: { readonly [name: string]: unknown }
}

/** A document as it is opened. Its version starts at 1. */
export interface Document {
  readonly uri: string
  /** Such as `"typescript"` or `"python"`. */
  readonly languageId: string
  readonly text: string
}

/** Both count from zero, and `character` counts UTF-16 units, as a JavaScript string does. */
export interface Position {
  readonly line: number
  readonly character: number
}

/** From `start` up to, and not including, `end`. */
export interface Range {
  readonly start: Position
  readonly end: Position
}

/** One problem in a document, with the protocol's field names. */
export interface Diagnostic {
  readonly range: Range
  readonly message: string
  /** 1 for an error, 2 for a warning, 3 for information, 4 for a hint. */
  readonly severity?: number | undefined
  readonly code?: number | string | undefined
  readonly codeDescription?: { readonly href: string } | undefined
  readonly source?: string | undefined
  readonly tags?: ReadonlyArray<number> | undefined
  readonly relatedInformation?:
    | ReadonlyArray<{ readonly location: { readonly uri: string; readonly range: Range }; readonly message: string }>
    | undefined
  readonly data?: unknown
}

/** All the problems of one document. It replaces the report before it. */
export interface Report {
  /** For an open document, the URI as it was given to `open`, however the server spells it. */
  readonly uri: string
  /** The version that was checked, where that is known. */
  readonly version?: number | undefined
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

/** Settings for a client, whose handlers need the services `R`. */
export interface Options<R = never> extends Pick<Peer.Options, "name" | "timeout" | "tracing" | "limits"> {
  /** The `file:` URI of the project, which is also its one workspace folder. There is none by default. */
  readonly rootUri?: string | undefined
  /** Capabilities to merge deeply over the client's own, which cover diagnostics, hover and configuration. */
  readonly capabilities?: { readonly [name: string]: unknown } | undefined
  /** A value that is passed to the server as it is. There is none by default. */
  readonly initializationOptions?: unknown
  /**
   * The settings that `workspace/configuration` is answered from, by dotted section. By default, each section is
   * `null`.
   */
  readonly settings?: { readonly [section: string]: unknown } | undefined
  /** How the client introduces itself. Defaults to `{ name: "effect-mcp-client" }`. */
  readonly clientInfo?: { readonly name: string; readonly version?: string | undefined } | undefined
  /**
   * Handles the server's requests and notifications, in place of the default answers.
   *
   * A request that has neither a handler nor a default answer gets -32601.
   *
   * | Request | Default answer |
   * | --- | --- |
   * | `workspace/configuration` | Each section of `settings`, or null |
   * | `workspace/workspaceFolders` | The folder of `rootUri` |
   * | `workspace/applyEdit`, `window/showDocument` | A refusal |
   * | `window/showMessageRequest` | No action |
   * | Registering or unregistering a capability, creating progress, refreshing | Success. Only a refresh of diagnostics has an effect |
   */
  readonly router?: Router.Router<R> | undefined
}
