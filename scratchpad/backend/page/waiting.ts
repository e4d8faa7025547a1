/** The card of a call that waits: a question of approval, or a server's forms. */
import type { McpSchema } from "effect-mcp-client/v4"
import type { McpUsers } from "effect-mcp-client/v4/sql"
import { acting, ask, h } from "./dom.js"

interface Choice {
  readonly const: string
  readonly title?: string
}

interface Field {
  readonly type?: string
  readonly title?: string
  readonly description?: string
  readonly default?: unknown
  readonly enum?: ReadonlyArray<string>
  readonly oneOf?: ReadonlyArray<Choice>
  readonly anyOf?: ReadonlyArray<Choice>
  readonly items?: Field
}

/** A control, and the way to read it. */
const controlOf = (field: Field, required: boolean): readonly [HTMLElement, () => unknown] => {
  const { anyOf, enum: values, oneOf } = field.items ?? field
  const choices = oneOf ?? anyOf ?? values?.map((value): Choice => ({ const: value }))
  if (choices) {
    const multiple = field.type === "array"
    const isChosen = (value: string) => [field.default].flat().includes(value)
    const options = choices.map((one) =>
      h("option", { value: one.const, selected: isChosen(one.const) }, one.title ?? one.const)
    )
    const select = h("select", { required, multiple }, !multiple && h("option", {}), ...options)
    return [
      select,
      () => (multiple ? Array.from(select.selectedOptions, ({ value }) => value) : select.value || undefined)
    ]
  }
  if (field.type === "boolean") {
    const box = h("input", { type: "checkbox", checked: field.default === true })
    return [box, () => box.checked]
  }
  const isNumber = field.type === "number" || field.type === "integer"
  const value = typeof field.default === "string" || typeof field.default === "number" ? `${field.default}` : ""
  const input = h("input", { type: isNumber ? "number" : "text", step: "any", required, value })
  return [input, () => (input.value === "" ? undefined : isNumber ? input.valueAsNumber : input.value)]
}

const formOf = (form: McpSchema.ElicitParams): readonly [ReadonlyArray<HTMLElement>, () => object] => {
  const message = h("p", {}, form.message)
  if (form.mode !== "form") {
    const { host, href, protocol } = new URL(form.url)
    const link = h(
      "a",
      { href: /^https?:$/.test(protocol) ? href : "", target: "_blank", rel: "noreferrer" },
      `Open ${host}`
    )
    return [[message, link], () => ({ action: "accept" })]
  }
  const { properties, required = [] } = form.requestedSchema
  const fields = Object.entries<Field>(properties).map(([name, field]) => {
    const [control, read] = controlOf(field, required.includes(name))
    return { name, read, label: h("label", { title: field.description ?? "" }, field.title ?? name, control) }
  })
  const content = () => Object.fromEntries(fields.map(({ name, read }) => [name, read()]))
  return [[message, ...fields.map(({ label }) => label)], () => ({ action: "accept", content: content() })]
}

export const cardOf = (turn: string, { _tag, args, forms, id, server, tool }: McpUsers.Waiting): HTMLElement => {
  const isApproval = _tag === "ApprovalRequired"
  const parts = Object.entries(forms).map(([key, form]) => [key, ...formOf(form)] as const)
  const send = (isAccepted: boolean) =>
    acting(() =>
      ask("answer", {
        turn,
        call: id,
        isAccepted,
        forms: Object.fromEntries(parts.map(([key, , read]) => [key, read()]))
      })
    )
  return h(
    "form",
    { className: "card", onsubmit: send(true) },
    h("strong", {}, isApproval ? `Let ${server} run ${tool}?` : `${server} asks`),
    isApproval && Object.keys(args).length > 0 && h("pre", {}, JSON.stringify(args, undefined, 2)),
    ...parts.flatMap(([, elements]) => elements),
    h(
      "div",
      { className: "row" },
      h("button", { className: "primary" }, isApproval ? "Approve" : "Submit"),
      h("button", { type: "button", onclick: send(false) }, isApproval ? "Refuse" : "Decline")
    )
  )
}
