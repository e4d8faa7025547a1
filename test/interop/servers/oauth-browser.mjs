// A person at a browser: opens the URL in the last argument, and signs in to oidc-provider's own pages as "ada".
const cookies = new Map()
let url = process.argv.at(-1)
let body

for (let step = 0; step < 20; step++) {
  const cookie = [...cookies].map((pair) => pair.join("=")).join("; ")
  const response = await fetch(url, { ...(body && { method: "POST", body }), headers: { cookie }, redirect: "manual" })
  for (const line of response.headers.getSetCookie()) cookies.set(.../^([^=]+)=([^;]*)/.exec(line).slice(1))
  const page = await response.text()
  const action = /<form[^>]* action="([^"]+)"/.exec(page)?.[1]
  const next = response.headers.get("location") ?? action
  if (next === undefined) break
  const fields = [...page.matchAll(/type="hidden" name="([^"]+)" value="([^"]*)"/g)].map((match) => match.slice(1))
  body = action && new URLSearchParams([...fields, ["login", "ada"], ["password", "any"]])
  url = new URL(next, url)
}
