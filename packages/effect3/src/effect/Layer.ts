export {
  buildWithScope,
  fresh,
  type Layer,
  scoped as effect,
  scopedContext as effectContext,
  scopedDiscard as effectDiscard,
  succeed,
  unwrapEffect as unwrap
} from "effect/Layer"
