/** Building the page and talking to the back end. Text only ever becomes a text node, so no server's or user's is HTML. */

type Child = Node | string | false | undefined

export const h = <Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<Omit<HTMLElementTagNameMap[Tag], "innerHTML" | "outerHTML">>,
  ...children: ReadonlyArray<Child>
): HTMLElementTagNameMap[Tag] => {
  const element = Object.assign(document.createElement(tag), properties)
  element.append(...children.filter((child) => child !== false && child !== undefined))
  return element
}

export const byId = (id: string): HTMLElement => document.getElementById(id) ?? h("div", {})

/** Makes the children those of these keys, and leaves alone the ones that it has, with their forms and frames. */
export const keep = (parent: HTMLElement, children: ReadonlyArray<readonly [key: string, make: () => HTMLElement]>) => {
  const old = new Map(Array.from(parent.children, (child) => [child.getAttribute("data-key"), child]))
  for (const [key, child] of old) if (!children.some(([wanted]) => wanted === key)) child.remove()
  children.forEach(([key, make], at) => {
    if (old.has(key)) return
    const child = make()
    child.dataset["key"] = key
    parent.insertBefore(child, parent.children[at] ?? null)
  })
}

export class NoAccount extends Error {}

export const ask = async <A = unknown>(path: string, body: object = {}): Promise<A> => {
  const response = await fetch(`/api/${path}`, { method: "POST", body: JSON.stringify(body) })
  const { error, result } = await response.json()
  if (response.ok) return result
  throw response.status === 401 ? new NoAccount(error) : new Error(error)
}

export const tell = (problem: string) =>
  Object.assign(byId("problem"), { textContent: problem, hidden: problem === "" })

/** An event's handler. Its button is off until it has ended, and the page is then brought up to date. */
export const acting = (action: (event: Event) => Promise<unknown>) => (event: Event) => {
  event.preventDefault()
  const button = event instanceof SubmitEvent ? event.submitter : event.currentTarget
  const setBusy = (disabled: boolean) => Object.assign(button ?? {}, { disabled })
  setBusy(true)
  tell("")
  void action(event)
    .catch((error: Error) => tell(error.message))
    .finally(() => {
      setBusy(false)
      dispatchEvent(new Event("refresh"))
    })
}
