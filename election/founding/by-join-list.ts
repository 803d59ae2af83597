import type { Context } from '../context.ts'
import type { FoundingBody, MembershipBody } from '../messages.ts'
import { maxVotersFor } from '../voters/quorum.ts'

interface Answer {
  id: string
  promisedTo: string | null
}

/** Founding by a --join list that names the peer itself: the lowest id founds, once all have promised. */
export class JoinListFounding {
  private readonly context: Context
  private readonly list: string[]
  /** By the address as listed, which need not be how the peer spells it. */
  private readonly answers = new Map<string, Answer>()

  constructor(context: Context, list: string[]) {
    this.context = context
    this.list = [...list].sort()
  }

  /** Gives the first voters, once this peer may found the cluster. */
  hear(dialled: string, answer: Answer): string[] | undefined {
    const { id, persister, sendTo } = this.context
    if (!this.list.includes(dialled)) return undefined
    const isNew = this.answers.get(dialled)?.id !== answer.id
    this.answers.set(dialled, answer)
    const ids = this.ids()
    if (ids?.[0] !== id) return undefined
    const unpromised = this.list.filter((address) => this.answers.get(address)?.promisedTo !== id)
    if (unpromised.length === 0 && persister.hardState.promise?.founder === id)
      return ids.slice(0, maxVotersFor(ids.length))
    if (isNew) for (const address of unpromised) sendTo(address, this.questionFor(address))
    return undefined
  }

  questionFor(dialled: string): FoundingBody | MembershipBody {
    const isFounder = this.ids()?.[0] === this.context.id
    return isFounder ? { type: 'promise-me', dialled, list: this.list.join() } : { type: 'hello', dialled }
  }

  /** A peer supports only one founder. Otherwise two --join lists that overlap could found two clusters. */
  promise(founder: string, list: string): void {
    const { persister } = this.context
    const given = persister.hardState.promise
    if (given?.founder === founder) return
    // A wiped peer gets a new id, which may change who is lowest. Moving the promise is then safe, because
    // the earlier founder is on the same list and the new one needs its promise too.
    if (!given || (given.list === list && this.ids()?.[0] === founder))
      persister.update({ promise: { founder, list } })
  }

  /** Everyone listed, in ascending order, once all have answered. */
  private ids(): string[] | undefined {
    if (!this.list.every((address) => this.answers.has(address))) return undefined
    return [...new Set(Array.from(this.answers.values(), ({ id }) => id))].sort()
  }
}
