/**
 * Holds the login that requests present, and sees that requests which are refused together cause one refresh or one
 * login between them. That work belongs to the client's scope: a caller that gives up does not lose the others a
 * refresh token that works once.
 */
import * as Effect from "#effect/Effect"
import * as Exit from "#effect/Exit"
import type * as Scope from "#effect/Scope"
import * as Deferred from "#major/deferred"
import type { Attempt } from "#http/Auth"
import { type Challenge, parseChallenge } from "../discovery/challenge.js"
import type { Target } from "../discovery/discovery.js"
import { Failure } from "../Failure.js"
import type { Grant } from "../grants/Grant.js"
import { isSameIssue, type Login } from "../Login.js"
import * as LoginSteps from "./loginSteps.js"

type Caller = Pick<Attempt<unknown, unknown>, "interactive" | "name" | "untimed">

/** `used` is the login that a refused request bore. Nothing is done about one that has been replaced since. */
export interface TokenManager {
  /** The login that the store holds now, so that a logout or another login takes effect at once. */
  readonly current: Effect.Effect<Login | undefined, Failure>
  readonly hasReplaced: (used: Login | undefined) => boolean
  /** Tries once to replace a token that is about to expire. If that fails, the server is left to judge the old one. */
  readonly renewEarly: (due: Login) => Effect.Effect<Login | undefined>
  readonly renew: (used: Login | undefined, challenge: Challenge) => Effect.Effect<void, Failure>
  /** Gets a new login in place of one that was refused. */
  readonly obtain: (used: Login | undefined, challenge: Challenge, caller: Caller) => Effect.Effect<void, Failure>
  /** Logs in for more scopes, unless the last login asked for them all. */
  readonly widen: (used: Login | undefined, challenge: Challenge, caller: Caller) => Effect.Effect<void, Failure>
  /** Logs in though nothing was refused, if the server has published how to. */
  readonly logIn: Effect.Effect<void, Failure>
}

const closed = Exit.fail(new Failure({ reason: "the client closed before it had a token" }))

/** Runs one piece of work at a time. Whoever comes while it runs shares its outcome instead. */
const makeShared = (scope: Scope.Scope) => {
  let running: Deferred.Deferred<void, Failure> | undefined
  return (work: Effect.Effect<void, Failure>): Effect.Effect<void, Failure> =>
    Effect.uninterruptibleMask((restore) =>
      Effect.suspend(() => {
        if (running !== undefined) return restore(Deferred.await(running))
        const outcome = (running = Deferred.makeUnsafe<void, Failure>())
        return Effect.flatMap(Effect.forkIn(Effect.interruptible(work), scope), (fiber) => {
          fiber.addObserver((exit) => {
            running = undefined
            Deferred.doneUnsafe(outcome, Exit.hasInterrupts(exit) ? closed : exit)
          })
          return restore(Deferred.await(outcome))
        })
      })
    )
}

/** Whether a login is worth sending a refused request again with. One that has only lost its refresh token is not. */
const isNews = (login: Login | undefined, used: Login | undefined): boolean =>
  !isSameIssue(login, used) || (login?.refreshToken !== undefined && login.refreshToken !== used?.refreshToken)

const noChallenge = parseChallenge(undefined)

const nobodyToAsk = new Failure({ reason: "a person has to log in, and will be asked to at the next call" })

export const makeTokenManager = (
  context: LoginSteps.LoginContext,
  grant: Grant<never>
): Effect.Effect<TokenManager, never, Scope.Scope> =>
  Effect.map(Effect.scope, (scope) => {
    const [renewing, loggingIn] = [makeShared(scope), makeShared(scope)]
    let state: { readonly login: Login | undefined } | undefined
    let lastLogin: { readonly target: Target; readonly scopes: ReadonlyArray<string> } | undefined
    let failedEarly: Login | undefined

    const hasReplaced = (used: Login | undefined) => state?.login !== undefined && state.login !== used

    /** Runs a step that gives a login, and holds that login unless it is no news or something overtook the step. */
    const replace = (used: Login | undefined, step: Effect.Effect<Login | undefined, Failure>) =>
      Effect.suspend(() =>
        hasReplaced(used)
          ? Effect.void
          : Effect.map(step, (login) => {
              if (isNews(login, used) && !hasReplaced(used)) state = { login }
            })
      )

    const obtain = (target: Target, scopes: ReadonlyArray<string>, name = context.server.name) =>
      Effect.map(LoginSteps.obtain(context, grant, target, scopes, name), (login) => {
        state = { login }
        lastLogin = { target, scopes }
      })

    const afterRefusal = (isWidening: boolean) => (used: Login | undefined, challenge: Challenge, caller: Caller) => {
      const work = Effect.gen(function* () {
        const target = yield* LoginSteps.locate(context, challenge, used)
        const scopes = LoginSteps.scopesFor(context, target, challenge, used)
        if (isWidening && scopes.every((name) => lastLogin?.scopes.includes(name))) return
        yield* obtain(target, scopes, caller.name)
      })
      /** Another process may have logged in meanwhile. */
      const unlessStored = (step: Effect.Effect<void, Failure>) =>
        Effect.flatMap(replace(used, LoginSteps.load(context)), () => (hasReplaced(used) ? Effect.void : step))
      switch (grant.kind) {
        case "person":
          return caller.interactive ? caller.untimed(loggingIn(unlessStored(work))) : nobodyToAsk
        case "machine":
          return loggingIn(unlessStored(work))
        case "stored":
          return unlessStored(LoginSteps.demand(context, challenge, used))
      }
    }

    const renewed = (used: Login | undefined, challenge: Challenge) =>
      used === undefined
        ? LoginSteps.load(context)
        : Effect.flatMap(LoginSteps.locate(context, challenge, used), (target) =>
            LoginSteps.renew(context, used, target)
          )

    const refresh = (due: Login) => renewing(replace(due, LoginSteps.renew(context, due, undefined)))

    const runAgain = (due: Login) =>
      loggingIn(
        Effect.suspend(() =>
          hasReplaced(due) || !lastLogin ? Effect.void : obtain(lastLogin.target, lastLogin.scopes)
        )
      )

    /** Takes what the store holds. If a refresh or another read has brought news meanwhile, it looks once more. */
    const follow = (isLastLook: boolean): Effect.Effect<Login | undefined, Failure> =>
      Effect.suspend(() => {
        const before = state
        return Effect.flatMap(LoginSteps.load(context), (login) => {
          if (state === before && isNews(login, before?.login)) state = { login }
          return isLastLook || !isNews(login, state?.login) ? Effect.succeed(state?.login) : follow(true)
        })
      })

    /** A program of one person goes on while its store is out of reach. A back end cannot know of a logout then. */
    const current = Effect.catch(follow(false), (failure) =>
      grant.kind === "person" && state?.login ? Effect.succeed(state.login) : failure
    )
    const early = grant.kind === "machine" ? runAgain : refresh

    return {
      hasReplaced,
      current,
      renewEarly: (due) =>
        Effect.map(failedEarly === due ? Effect.void : Effect.ignore(early(due)), () => {
          failedEarly = due
          return state?.login
        }),
      renew: (used, challenge) => renewing(replace(used, renewed(used, challenge))),
      obtain: afterRefusal(false),
      widen: afterRefusal(true),
      logIn: loggingIn(
        Effect.flatMap(LoginSteps.locate(context, noChallenge, undefined), (target) =>
          target.isPublished
            ? obtain(target, LoginSteps.scopesFor(context, target, noChallenge, undefined))
            : Effect.void
        )
      )
    }
  })
