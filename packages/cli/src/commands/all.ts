/** Every command, in the order of the overview. Each is loaded only when it is needed. */
import * as Effect from "#effect/Effect"
import type { Command } from "./command.js"

const loaders = new Map<string | undefined, () => Promise<Command>>([
  ["servers", async () => (await import("./servers.js")).servers],
  ["add", async () => (await import("./add.js")).add],
  ["remove", async () => (await import("./add.js")).remove],
  ["trust", async () => (await import("./trust.js")).trust],
  ["info", async () => (await import("./info.js")).info],
  ["tools", async () => (await import("./tools.js")).tools],
  ["search", async () => (await import("./search.js")).search],
  ["call", async () => (await import("./call.js")).call],
  ["run", async () => (await import("./run.js")).run],
  ["resources", async () => (await import("./resources.js")).resources],
  ["read", async () => (await import("./resources.js")).read],
  ["prompts", async () => (await import("./prompts.js")).prompts],
  ["prompt", async () => (await import("./prompts.js")).prompt],
  ["watch", async () => (await import("./watch.js")).watch],
  ["events", async () => (await import("./events.js")).events],
  ["serve", async () => (await import("./serve.js")).serve],
  ["session", async () => (await import("./session.js")).session],
  ["login", async () => (await import("./login.js")).login],
  ["logout", async () => (await import("./login.js")).logout],
  ["keychain", async () => (await import("./login.js")).keychain],
  ["doctor", async () => (await import("./doctor.js")).doctor],
  ["generate", async () => (await import("./generate.js")).generate],
  ["pin", async () => (await import("./pin.js")).pin],
  ["diff", async () => (await import("./pin.js")).diff]
])

/** The command that the first word names. Any other word may be a flag or a mistake, and takes them all to tell. */
export const load = (firstWord: string | undefined): Effect.Effect<ReadonlyArray<Command>> => {
  const own = loaders.get(firstWord)
  return Effect.promise(() => Promise.all((own ? [own] : [...loaders.values()]).map((loader) => loader())))
}
