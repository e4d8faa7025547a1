/**
 * The common face of a client: `calls` makes `count` calls from `concurrency` loops and checks each result, and `list`
 * gives the number of tools.
 */
export const fromPromises = ({ call, close, list }) => ({
  calls: async ({ args, check, concurrency, count, name }) => {
    let next = 0
    const loop = async () => {
      while (next < count) {
        const n = next++
        check(await call(name, args(n)), n)
      }
    }
    await Promise.all(Array.from({ length: concurrency }, loop))
  },
  list,
  close
})

/** Both official packages have this shape. */
export const fromOfficial = async (client, transport) => {
  await client.connect(transport)
  return fromPromises({
    call: (name, args) => client.callTool({ name, arguments: args }),
    list: async () => (await client.listTools()).tools.length,
    close: () => client.close()
  })
}
