/** The environment variables of the back end. With none, it is a demonstration that forgets all when it ends. */
import { Config, Effect, Redacted, Schema } from "effect"
import { randomBytes } from "node:crypto"

const optional = <A>(config: Config.Config<A>) => Config.withDefault(config, undefined)
const Servers = Schema.fromJsonString(Schema.Record(Schema.String, Schema.Struct({ url: Schema.String })))

export const settings = Effect.gen(function* () {
  /** A PostgreSQL URL. It needs a `STORE_KEY`, from `openssl rand -base64 32`. */
  const database = yield* optional(Config.Redacted("DATABASE_URL"))
  return {
    database,
    key: database ? yield* Config.Redacted("STORE_KEY") : Redacted.make(randomBytes(32).toString("base64")),
    host: yield* Config.withDefault(Config.String("HOST"), "127.0.0.1"),
    port: yield* Config.withDefault(Config.Int("PORT"), 3000),
    /** Where browsers reach the page, and where they reach views, which must be another site. */
    origin: yield* optional(Config.String("ORIGIN")),
    viewOrigin: yield* optional(Config.String("VIEW_ORIGIN")),
    /** Everyone's servers, as `{ "name": { "url": "…" } }`, in place of the demonstration's. */
    servers: yield* optional(Config.schema(Servers, "SERVERS")),
    /** The private origins that may be reached, with commas. */
    allow: (yield* optional(Config.String("ALLOW")))?.split(","),
    /** Where the other replicas reach this one. It has no authentication, so keep it on a private network. */
    cluster: {
      host: yield* Config.withDefault(Config.String("CLUSTER_HOST"), "127.0.0.1"),
      port: yield* Config.withDefault(Config.Int("CLUSTER_PORT"), 34431)
    }
  }
})
