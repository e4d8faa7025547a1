/** Stands between the page and a view, on an origin of its own. The view has no origin at all, so it shares nothing with another. */
const host = document.body.dataset["host"] ?? ""

const view = Object.assign(document.createElement("iframe"), { allow: decodeURIComponent(location.hash.slice(1)) })
view.sandbox.add("allow-scripts", "allow-forms")
view.style.cssText = "display:block;width:100%;height:100vh;border:0"
document.body.append(view)

addEventListener("message", ({ data, origin, source }) => {
  const isOwn = String(data?.method).startsWith("ui/notifications/sandbox-")
  if (source === view.contentWindow && !isOwn) parent.postMessage(data, host)
  if (source !== parent || origin !== host) return
  if (isOwn) view.srcdoc = data.params.html
  else view.contentWindow?.postMessage(data, "*")
})

parent.postMessage({ jsonrpc: "2.0", method: "ui/notifications/sandbox-proxy-ready", params: {} }, host)

export {}
