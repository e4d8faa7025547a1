import { forMajor } from "./ours.mjs"

export const { open, openGuarded } = await forMajor(4, process.env.BASELINE)
