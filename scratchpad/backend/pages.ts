/** The page, and on another origin the frame in which a view runs. */
import { ByteSize, Effect, FileSystem } from "effect"
import { HttpRouter, HttpServerResponse } from "effect/http"
import { build } from "esbuild"
import { fileURLToPath } from "node:url"

export interface Site {
  readonly origin: string
  readonly viewOrigin: string
  /** A URL for the form that adds a server. */
  readonly suggestion?: string | undefined
}

export const maxBodySize = ByteSize.kibibytes(256)

const fileOf = (name: string) => fileURLToPath(new URL(`page/${name}`, import.meta.url))

const bundled = (name: string) =>
  Effect.promise(async () => {
    const { outputFiles } = await build({
      entryPoints: [fileOf(name)],
      bundle: true,
      minify: true,
      write: false,
      format: "esm"
    })
    return outputFiles.map(({ text }) => text).join("")
  })

const served = (text: string, type: string, policy = "default-src 'none'") =>
  HttpServerResponse.text(text, {
    contentType: `text/${type}; charset=utf-8`,
    headers: {
      "content-security-policy": policy,
      "x-content-type-options": "nosniff",
      "referrer-policy": "same-origin"
    }
  })

export const layer = ({ origin, viewOrigin }: Site) =>
  HttpRouter.use(
    Effect.fn(function* (router) {
      const fs = yield* FileSystem.FileSystem
      const policy = `default-src 'self'; img-src data:; frame-src ${viewOrigin}; frame-ancestors 'none'; base-uri 'none'`
      yield* router.add("GET", "/", served(yield* fs.readFileString(fileOf("index.html")), "html", policy))
      yield* router.add("GET", "/style.css", served(yield* fs.readFileString(fileOf("style.css")), "css"))
      yield* router.add("GET", "/page.js", served(yield* bundled("page.ts"), "javascript"))

      // The view inherits this frame's policy, which the page passes on from `McpApps.read`.
      const frame = `<!doctype html><body data-host="${origin}" style="margin:0"><script type="module">${yield* bundled("frame.ts")}</script>`
      yield* router.add("GET", "/frame", ({ headers, url }) => {
        const csp = new URL(url, viewOrigin).searchParams.get("csp") ?? ""
        return Effect.succeed(
          headers["host"] === new URL(viewOrigin).host && /^default-src 'none'[ -~]*$/.test(csp)
            ? served(frame, "html", `${csp}, frame-ancestors ${origin}`)
            : HttpServerResponse.empty({ status: 404 })
        )
      })
    })
  )
