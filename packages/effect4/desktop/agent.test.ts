import { spawn } from "node:child_process"
import { once } from "node:events"
import * as fs from "node:fs"
import { expect, it, onTestFinished } from "vitest"
import { eventually, folderWith, inRepo, reference, running } from "../../../test/desktop/machine.js"

/** Starts the agent under a pseudo-terminal. `see` waits for a text after the last that it saw. */
const start = (root) => {
  const line = `exec node --import ${inRepo("node_modules/tsx/dist/loader.mjs")} ${inRepo("scratchpad/agent.ts")}`
  const { DBUS_SESSION_BUS_ADDRESS, PATH } = process.env
  const env = {
    DBUS_SESSION_BUS_ADDRESS,
    PATH,
    HOME: `${root}/home`,
    TSX_TSCONFIG_PATH: inRepo("scratchpad/tsconfig.effect4.json")
  }
  const child = spawn("script", ["-qec", line, "/dev/null"], { cwd: `${root}/work`, env })
  onTestFinished(() => void child.kill())
  let [screen, seen] = ["", 0]
  child.stdout.setEncoding("utf8").on("data", (text) => (screen += text))
  const see = async (text) => {
    await eventually(() => screen.slice(seen)).toContain(text)
    seen = screen.indexOf(text, seen) + text.length
  }
  const answer = async (question, keys) => {
    await see(question)
    child.stdin.write(keys)
  }
  return { see, answer, say: (text) => answer("\n> ", `${text}\n`), screen: () => screen, exit: once(child, "close") }
}

it("runs a person's and a project's servers at a terminal", { timeout: 120_000 }, async () => {
  const id = crypto.randomUUID()
  const everything = {
    command: "node",
    args: [reference("everything"), "stdio", "ROOT"],
    env: { API_KEY: `\${input:${id}}` }
  }
  const files = { command: "node", args: [reference("filesystem"), "ROOT"], sandboxEnabled: true }
  const root = folderWith({
    "home/.cursor/mcp.json": {
      mcpServers: { demo: everything },
      inputs: [{ id, description: "The key", password: true }]
    },
    "work/.vscode/mcp.json": { servers: { files }, sandbox: { filesystem: { allowWrite: ["out"] } } },
    "work/out/long.txt": `\u001b[2Jstart ${"filler ".repeat(20_000)}`
  })
  const agent = start(root)
  await agent.see("In a sandbox that writes to out")
  await agent.answer("Trust it? [y/n] ", "y\n")
  await agent.answer("The key: ", "correct-horse-battery\r")
  await agent.see("files: Connected")

  await agent.say(`files__read_text_file {"path": "${root}/work/out/long.txt"}`)
  await agent.see("start filler")
  await agent.see("read_result")
  await agent.say(`list_resources {"server": "demo"}`)
  await agent.see("demo://resource")
  for (const [file, key] of [
    ["out/yes", "y"],
    ["out/no", "n"],
    ["outside", "y"]
  ]) {
    await agent.say(`files__write_file {"path": "${root}/work/${file}", "content": ""}`)
    await agent.answer("Run it? [y/n] ", `${key}\n`)
    await agent.see("The tool says")
    expect(fs.existsSync(`${root}/work/${file}`)).toBe(file === "out/yes")
  }
  await agent.say("/off files")
  await agent.say("/servers")
  await agent.see("files: Disabled")
  await agent.say("demo__trigger-elicitation-request")
  await agent.answer("Run it? [y/n] ", "y\n")
  await agent.answer("Answer it? [y/n] ", "y\n")
  await agent.answer("required) > ", "\u0003")
  expect((await agent.exit)[0]).toBe(130)
  expect(agent.screen()).not.toContain("correct-horse")
  expect(agent.screen()).not.toContain("\u001b[2J")
  expect(running(root)).toBe("")

  const again = start(root)
  await again.answer("Trust it? [y/n] ", "n\n")
  await again.see("demo: Connected")
  await again.answer("\n> ", "\u0004")
  expect((await again.exit)[0]).toBe(0)
  expect(again.screen()).not.toMatch(/The key|files: /)
})
