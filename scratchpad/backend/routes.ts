/** What a page can ask for. No route keeps anything in memory that another replica would need. */
import { Effect, Layer, Schema } from "effect"
import { McpApps, McpInput, McpSchema, McpToolSource } from "effect-mcp-client/v4"
import { McpUsers } from "effect-mcp-client/v4/sql"
import { HttpRouter, HttpServerRequest, HttpServerResponse } from "effect/http"
import { createHash, randomBytes } from "node:crypto"
import * as Account from "./account.js"
import { overviewOf } from "./overview.js"
import * as Pages from "./pages.js"
import { pinned } from "./tools.js"
import * as Workflow from "./workflow.js"

const Text = Schema.String.check(Schema.isMaxLength(20_000))
const Json = Schema.Record(Schema.String, Schema.Unknown)

const idOf = (secret: string) => createHash("sha256").update(secret).digest("hex")

/** An account is whoever has its random cookie. A real back end takes the user from its own login here. */
const currentUser = Effect.flatMap(HttpServerRequest.HttpServerRequest, ({ cookies }) =>
  cookies["session"]
    ? Effect.succeed(idOf(cookies["session"]))
    : new Account.Refused({ status: 401, message: "You have no account." })
)

const account = Effect.flatMap(currentUser, Account.open)

const toolOf = (user: Account.Account, name: string) =>
  Effect.flatMap(pinned(user), (source) => Effect.map(McpToolSource.prepare(source, name), ({ tool }) => tool))

export const layer = (site: Pages.Site) => {
  const { origin } = site
  const cookie = { path: "/", httpOnly: true, sameSite: "lax", secure: origin.startsWith("https:") } as const

  /** Only the page itself may ask. A failure of the database is for the log, and any other is the user's to read. */
  const guarded = <E extends Error & { readonly _tag: string }, R>(
    route: Effect.Effect<HttpServerResponse.HttpServerResponse, E, R>
  ) =>
    Effect.gen(function* () {
      const { headers, method } = yield* HttpServerRequest.HttpServerRequest
      if (headers["host"] !== new URL(origin).host || (method !== "GET" && headers["origin"] !== origin)) {
        return yield* new Account.Refused({ status: 403, message: `Use this at ${origin}.` })
      }
      return yield* route
    }).pipe(
      Effect.provideService(HttpServerRequest.MaxBodySize, Pages.maxBodySize),
      Effect.catch((error) =>
        /Store|Persistence/.test(error._tag)
          ? Effect.as(
              Effect.logError(error),
              HttpServerResponse.jsonUnsafe({ error: "Try again later." }, { status: 503 })
            )
          : Effect.succeed(
              HttpServerResponse.jsonUnsafe(
                { error: Account.explain(error) },
                { status: (error instanceof Account.Refused && error.status) || 400 }
              )
            )
      ),
      Effect.map(HttpServerResponse.setHeaders({ "cache-control": "no-store", "x-content-type-options": "nosniff" }))
    )

  const post = <const Fields extends Schema.Struct.Fields, E extends Error & { readonly _tag: string }, R>(
    path: string,
    fields: Fields,
    f: (user: Account.Account, body: Schema.Struct<Fields>["Type"]) => Effect.Effect<unknown, E, R>
  ) =>
    HttpRouter.add(
      "POST",
      `/api/${path}`,
      guarded(
        Effect.gen(function* () {
          const result = yield* f(yield* account, yield* HttpServerRequest.schemaBodyJson(Schema.Struct(fields)))
          return HttpServerResponse.jsonUnsafe({ result })
        })
      )
    )

  const signUp = Effect.gen(function* () {
    const known = yield* Effect.option(currentUser)
    if (known._tag === "Some") return yield* Effect.as(Account.create(known.value), HttpServerResponse.jsonUnsafe({}))
    const secret = randomBytes(32).toString("base64url")
    yield* Account.create(idOf(secret))
    return HttpServerResponse.setCookieUnsafe(HttpServerResponse.jsonUnsafe({}), "session", secret, {
      ...cookie,
      maxAge: "365 days"
    })
  })

  const callback = Effect.gen(function* () {
    yield* (yield* account).completeLogin((yield* HttpServerRequest.HttpServerRequest).url)
    return HttpServerResponse.redirect("/")
  }).pipe(
    Effect.catchTag(["InvalidRequest", "Unauthorized"], () =>
      Effect.succeed(HttpServerResponse.redirect("/#login-failed"))
    )
  )

  return Layer.mergeAll(
    Pages.layer(site),
    HttpRouter.add("POST", "/api/account", guarded(signUp)),
    HttpRouter.add("GET", "/callback", guarded(callback)),
    post("overview", {}, (user) => Effect.map(overviewOf(user), (all) => ({ ...all, suggestion: site.suggestion }))),
    post("servers/add", { name: Text, url: Text, key: Text }, (user, { key, name, url }) =>
      user.addServer(name, {
        url,
        headers: key.trim() === "" ? {} : { Authorization: `Bearer ${key.trim().replace(/^bearer\s+/i, "")}` }
      })
    ),
    post("servers/remove", { name: Text }, (user, { name }) => user.removeServer(name)),
    post("login", { name: Text }, (user, { name }) => user.login(name)),
    post("logout", { name: Text }, (user, { name }) => user.logout(name)),
    post("chat", { text: Text }, (user, { text }) => Workflow.start(user, { _tag: "User", text })),
    post(
      "answer",
      {
        turn: Text,
        call: Text,
        isAccepted: Schema.Boolean,
        forms: Schema.Record(Schema.String, McpSchema.ElicitResult)
      },
      Effect.fn(function* (user, { call, turn, ...answer }) {
        // A form that is filled in wrongly can be sent again.
        const { forms = {} } = (yield* user.waiting).find(({ id }) => id === call) ?? {}
        for (const [key, form] of answer.isAccepted ? Object.entries(forms) : []) {
          yield* McpInput.check(form, answer.forms[key] ?? { action: "accept" })
        }
        yield* Workflow.answer(user, turn, call, answer)
      })
    ),
    post("pins/changes", {}, (user) => Effect.flatMap(pinned(user), ({ changes }) => changes)),
    post(
      "pins/accept",
      { name: Text, shown: Schema.String },
      Effect.fn(function* (user, { name, shown }) {
        const pins = yield* pinned(user)
        const change = (yield* pins.changes).find((one) => one.name === name && JSON.stringify(one.current) === shown)
        yield* change ? pins.accept(name, change.current) : new Account.Refused({ message: "It has changed again." })
      })
    ),
    post("views/read", { view: Text }, (user, { view }) =>
      Effect.flatMap(toolOf(user, view), (tool) =>
        Effect.map(McpApps.read(user.hub, tool), (it) => ({ ...it, origin: site.viewOrigin }))
      )
    ),
    post("views/resource", { view: Text, uri: Text }, (user, { uri, view }) =>
      Effect.flatMap(toolOf(user, view), (tool) => McpApps.readResource(user.hub, tool, uri))
    ),
    post("views/call", { view: Text, name: Text, args: Json }, (user, { args, name, view }) =>
      Workflow.start(user, { _tag: "Call", id: crypto.randomUUID(), name, args }, view)
    ),
    post(
      "account/delete",
      {},
      Effect.fn(function* (user) {
        const turns = (yield* user.read("turns")) ?? []
        yield* Effect.ensuring(
          (yield* McpUsers.McpUsers).remove(user.id),
          Effect.ignore(Workflow.forgetAll(user.id, turns))
        )
      })
    )
  )
}
