export { open } from "../effect4/open.mjs"
