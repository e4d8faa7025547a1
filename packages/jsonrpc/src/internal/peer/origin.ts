/** A transport of this library's own gives this to `receive`, after a frame that came on the stream of one call. */
export class Origin {
  constructor(readonly callId: number) {}
}
