/** Node's threads, for where there is no global `Worker`. */

export interface NodePort {
  postMessage(message: unknown): void
  on(event: "message" | "error" | "exit", listener: (value: never) => void): unknown
}

interface WorkerThreads {
  readonly Worker: new (file: URL, options: object) => NodePort & { terminate(): Promise<unknown> }
  readonly parentPort: NodePort
}

/** In a variable, so that a bundler for browsers does not look for it. */
const specifier = "node:worker_threads"

export const load = (): Promise<WorkerThreads> => import(/* @vite-ignore */ specifier)
