import { forMajor } from "./ours.mjs"

export const { open, openGuarded } = await forMajor(3, process.env.BASELINE)
