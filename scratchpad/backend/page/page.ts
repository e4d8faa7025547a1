/** The page. It asks for the overview every so often, and shows what has changed. */
import type { Call, Entry } from "../account.js"
import type { Overview, ShownServer, ShownTurn } from "../overview.js"
import { acting, ask, byId, h, keep, NoAccount, tell } from "./dom.js"
import * as View from "./view.js"
import { cardOf } from "./waiting.js"

/** The calls of views, by their turns. */
const awaited = new Map<string, (result: unknown) => void>()
const resultOf = (turn: string) =>
  new Promise((resolve) => {
    awaited.set(turn, resolve)
    void refresh()
  })

const serverOf = ({ error, isLoggedIn, isOwn, name, status, summary, wants }: ShownServer) => {
  const button = (label: string, action: () => Promise<unknown>, className = "quiet") =>
    h("button", { className, onclick: acting(action), ariaLabel: `${label}: ${name}` }, label)
  const words = { oauth: "Needs a login", key: "Needs an API key: add it again with one", nothing: error ?? "Ready" }
  return h(
    "li",
    {},
    h(
      "div",
      { className: "row" },
      h("strong", {}, name),
      wants === "oauth" && button("Log in", async () => location.assign(await ask("login", { name })), "primary"),
      isLoggedIn && button("Log out", () => ask("logout", { name })),
      isOwn && button("Remove", () => ask("servers/remove", { name }))
    ),
    h("span", { className: "hint" }, summary),
    h("span", { className: status === "Down" || status === "NeedsLogin" ? "bad" : "good" }, words[wants])
  )
}

const callOf = (call: Call, view: string | undefined) => {
  const { hasView, name, result } = call
  const text = result?.content.map((part) => (part.type === "text" ? part.text : `[${part.type}]`)).join("\n")
  const element = h(
    "div",
    { className: "Call" },
    h("code", { className: "hint" }, view ? `${name}, called by the view of ${view}` : name),
    text !== undefined && h("pre", { className: result?.isError ? "bad" : "" }, text)
  )
  if (hasView && !view)
    View.show(element, call, resultOf).catch((error: Error) =>
      element.append(h("p", { className: "bad" }, error.message))
    )
  return element
}

const entryOf = (entry: Entry, view: string | undefined) =>
  entry._tag === "Call" ? callOf(entry, view) : h("p", { className: entry._tag }, entry.text)

const showTurn = (element: HTMLElement, { entries, id, progress, state, view, waiting }: ShownTurn) => {
  const note =
    state === "Expired"
      ? "This call has expired, and was not made."
      : state === "Working" && `${progress ?? "Working"}…`
  keep(element, [
    ...entries.map((entry, at) => [`${at} ${"result" in entry}`, () => entryOf(entry, view)] as const),
    ...(waiting ? [[waiting.id, () => cardOf(id, waiting)] as const] : []),
    ...(note ? [[note, () => h("p", { className: "Notice" }, note)] as const] : [])
  ])
  const call = entries.find((entry) => entry._tag === "Call")
  if (call?.result === undefined) return
  awaited.get(id)?.(call.result)
  awaited.delete(id)
}

const show = ({ audit, servers, suggestion, turns }: Overview & { readonly suggestion?: string }) => {
  keep(
    byId("servers"),
    servers.map((server) => [JSON.stringify(server), () => serverOf(server)])
  )
  const lines = audit
    .toReversed()
    .map(({ at, outcome, tool }) => `${new Date(at).toLocaleTimeString()} ${tool}: ${outcome}`)
  byId("audit").replaceChildren(...lines.map((line) => h("li", {}, line)))
  document.querySelector("[name=url]")?.setAttribute("value", suggestion ?? "")
  const list = byId("turns")
  const isAtEnd = list.scrollTop + list.clientHeight > list.scrollHeight - 80
  keep(
    list,
    turns.map(({ id }) => [id, () => h("article", { id })])
  )
  for (const turn of turns) showTurn(byId(turn.id), turn)
  if (isAtEnd) list.scrollTo(0, list.scrollHeight)
}

let latest = 0
let timer: ReturnType<typeof setTimeout> | undefined

const refresh = async () => {
  const own = ++latest
  const overview = await ask<Overview>("overview").catch((error: Error) => error)
  if (own !== latest) return
  if (overview instanceof NoAccount || !(overview instanceof Error)) {
    byId("app").hidden = overview instanceof NoAccount
    byId("welcome").hidden = !byId("app").hidden
    show(overview instanceof NoAccount ? { servers: [], turns: [], audit: [] } : overview)
  }
  const isBusy =
    !(overview instanceof Error) && overview.turns.some(({ state, waiting }) => state === "Working" || waiting)
  clearTimeout(timer)
  if (!(overview instanceof NoAccount)) timer = setTimeout(() => void refresh(), isBusy ? 500 : 5000)
}

const submitting = (path: string) =>
  acting(async ({ target }) => {
    if (!(target instanceof HTMLFormElement)) return
    await ask(path, Object.fromEntries(new FormData(target)))
    target.reset()
    target.closest("details")?.removeAttribute("open")
    byId("turns").scrollTo(0, byId("turns").scrollHeight)
  })

/** A tool that is new or has changed since its server was first seen is held back until its user accepts it. */
const showChanges = async () => {
  const changes = await ask<ReadonlyArray<{ readonly name: string; readonly current: unknown }>>("pins/changes")
  const items = changes.map(({ current, name }) => {
    const accept = acting(() => ask("pins/accept", { name, shown: JSON.stringify(current) }).then(showChanges))
    return h(
      "li",
      {},
      h("pre", {}, JSON.stringify(current, undefined, 1)),
      h("button", { onclick: accept }, `Accept ${name}`)
    )
  })
  byId("changes").replaceChildren(...(items.length > 0 ? items : [h("li", { className: "hint" }, "None has changed.")]))
}

byId("pins").ontoggle = acting(showChanges)
byId("problem").onclick = () => tell("")
byId("sign-up").onclick = acting(() => ask("account"))
byId("add").onsubmit = submitting("servers/add")
byId("say").onsubmit = submitting("chat")
byId("delete").onclick = acting(
  async () => confirm("Delete your account, its logins and its chat?") && ask("account/delete")
)
addEventListener("refresh", () => void refresh())
if (location.hash === "#login-failed") tell("That login has failed. Try again.")
history.replaceState(undefined, "", "/")
await refresh()
