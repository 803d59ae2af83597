import type { Context } from '../context.ts'

interface Answer {
  id: string
  promisedTo: string | null
}

/** Founding by a --join list that names the peer itself: the lowest id founds, once all have promised. */
export class RollCall {
  private readonly context: Context
  private readonly list: string[]
  /** By the address as listed, which need not be how the peer spells it. */
  private readonly answers = new Map<string, Answer>()

  constructor(context: Context, list: string[]) {
    this.context = context
    this.list = list
  }

  /** Gives the first voters, once this peer may found the cluster. */
  hear(dialled: string, answer: Answer): string[] | undefined {
    const { id, sendTo } = this.context
    if (!this.list.includes(dialled)) return undefined
    const isNew = this.answers.get(dialled)?.id !== answer.id
    this.answers.set(dialled, answer)
    const ids = this.ids()
    if (ids?.[0] !== id) return undefined
    if (this.unpromised().length === 0) return ids.slice(0, ids.length >= 5 ? 5 : 3)
    if (isNew)
      for (const address of this.unpromised()) sendTo(address, { type: 'promise-me', dialled: address })
    return undefined
  }

  /** What to send to a listed address next. */
  question(): 'hello' | 'promise-me' {
    return this.ids()?.[0] === this.context.id ? 'promise-me' : 'hello'
  }

  /** One promise each, or two lists that overlap could found two clusters. */
  promise(founder: string): void {
    const { journal } = this.context
    const { promisedTo } = journal.facts
    // A founder whose folder was wiped will never found, and its successor in the list must be able to.
    const isVoid = promisedTo === null || this.ids()?.[0] === founder
    if (isVoid && promisedTo !== founder) journal.note({ promisedTo: founder })
  }

  /** Everyone listed, in ascending order, once all have answered. */
  private ids(): string[] | undefined {
    if (this.list.length === 0 || !this.list.every((address) => this.answers.has(address))) return undefined
    return [...new Set(Array.from(this.answers.values(), ({ id }) => id))].sort()
  }

  private unpromised(): string[] {
    return this.list.filter((address) => this.answers.get(address)?.promisedTo !== this.context.id)
  }
}
