/** Does each job of the back end's page in Chromium. Given a folder, it saves screenshots there. */
import assert from "node:assert/strict"
import { join } from "node:path"
import { launch } from "../browser/chromium.js"
import { startBackend } from "./start.js"

const [backend, browser] = await Promise.all([startBackend(), launch()])
const page = await browser.newPage({ viewport: { width: 1200, height: 900 } })
const errors = []
page.on("pageerror", (error) => errors.push(error))
page.on("dialog", (dialog) => void dialog.accept())
const replies = []
page.on("response", (response) => response.url().includes("/api/") && replies.push(response.text().catch(() => "")))

const click = (name: string) => page.getByRole("button", { name, exact: true }).click()
const see = (text: string | RegExp) => page.getByText(text).last().waitFor()
const say = async (text: string) => {
  await page.getByLabel("Message").fill(text)
  await click("Send")
  await page.locator(".User", { hasText: text }).waitFor()
}
const shoot = async (name: string) => {
  for (const width of process.argv[2] ? [390, 1200] : []) {
    await page.setViewportSize({ width, height: width > 400 ? 900 : 800 })
    await page
      .locator("article")
      .last()
      .evaluate((it) => it.scrollIntoView(false))
    await page.waitForTimeout(500)
    await page.screenshot({ path: join(process.argv[2], `${name}-${width}.png`) })
  }
}
const markup = `<img src=x onerror="throw 1"><b>milk</b>`

try {
  await page.goto(backend.origin)
  await click("Create an account")
  await see("Needs a login")
  await page.getByText("Add a server").click()
  await page.getByLabel("Name").fill("a name with spaces")
  await click("Add")
  await see("A server's name has up to 32")
  await page.getByLabel("Name").fill("clock")
  await click("Add")
  await page.getByRole("button", { name: "Remove: clock" }).waitFor()
  await click("Log in: notes")
  await click("Allow")
  await page.getByRole("button", { name: "Log out: notes" }).waitFor()

  await say("note never")
  await click("Refuse")
  await see("The tool says: The user has refused")
  await say(`note ${markup}`)
  await see("Let notes run add_note?")
  await page.reload()
  await click("Approve")
  await see("The tool says: ada now has 1 note")
  await say("my notes")
  await see(`The tool says: ${markup}`)
  assert.equal(await page.locator("img, b").count(), 0)

  await say("book a table")
  await click("Approve")
  await page.getByLabel("Guests").fill("40")
  await click("Submit")
  await page.getByRole("alert").getByText("guests").waitFor()
  await page.getByLabel("Guests").fill("4")
  await page.getByLabel("Place").selectOption("Terrace")
  await shoot("form")
  await click("Submit")
  await see("The tool says: Booked for 4")

  await say("write a report")
  await click("Approve")
  await see(/Writing page \d of 4/)
  await see("The tool says: The report is ready")

  await say("what time is it")
  await click("Approve")
  const view = page.frameLocator("iframe").frameLocator("iframe")
  const first = await view.getByText(/^\d{4}-.*Z$/).textContent()
  await view.getByRole("button", { name: "Get Server Time" }).click()
  await see("Let clock run get-time?")
  await shoot("view")
  await click("Approve")
  await view.getByText(first).waitFor({ state: "detached" })
  assert.ok((await view.getByText(/^\d{4}-.*Z$/).textContent()) > first)
  const reach = (url) =>
    fetch(url, { mode: "no-cors" }).then(
      () => "reached",
      () => "blocked"
    )
  assert.equal(await page.frames().at(-1).evaluate(reach, backend.origin), "blocked")

  await page.getByText("Changed tools").click()
  await see("None has changed")
  await page.getByText("Audit log").click()
  assert.equal(await page.locator("#audit li").count(), 6)
  const post = (path, body, origin = backend.origin) =>
    page.request.post(`${backend.origin}/api/${path}`, { data: body, headers: { origin } })
  assert.equal((await post("chat", { text: "hi" }, "http://localhost")).status(), 403)
  await post("views/call", { view: "clock__get-time", name: "list_notes", args: {} })
  await see(/no tool .*list_notes/i)
  for (let count = 0; count < 31; count++) await post("chat", { text: "my notes" })
  await see("You have made 30 calls in a minute")

  await click("Log out: notes")
  await see("Needs a login")
  await click("Delete my account")
  await see("Create an account")
  assert.equal((await post("overview", {})).status(), 401)
  assert.doesNotMatch((await Promise.all(replies)).join(), /"(requestState|owner|via|accessToken)":/)
  assert.deepEqual(errors, [])
  assert.doesNotMatch(backend.log(), /ERROR/)
  console.log("The page of scratchpad/backend has done each of its jobs")
} catch (error) {
  console.error(backend.log(), await page.locator("body").innerText())
  throw error
} finally {
  await Promise.all([browser.close(), backend.stop()])
}
