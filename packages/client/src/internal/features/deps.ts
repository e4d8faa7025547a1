import type { ClientContext } from "../context/context.js"
import type { Inputs } from "../context/inputs.js"
import type { Operations } from "../session/operation.js"
import type { Sender } from "../session/sender.js"
import type { Supervisor } from "../session/supervisor.js"

/** What each feature is built from. */
export interface FeatureDeps {
  readonly context: ClientContext
  readonly inputs: Inputs
  readonly supervisor: Supervisor
  readonly operations: Operations
  readonly sender: Sender
}
