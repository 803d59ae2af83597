import { Counts } from '../collections.ts'
import type { Path } from './paths.ts'

/** An upload or a job. Its blocks are safe from collection for as long as it is open. */
export interface Owner {
  /** A job's owner never expires. */
  kept: boolean
  held: Counts
  reservation: { path: Path; overwrite: boolean } | null
}

export interface OwnersSnapshot {
  issued: [era: string, count: number][]
  open: (Omit<Owner, 'held'> & { id: string; held: [block: string, count: number][] })[]
}

/**
 * Owners are numbered within an era, which is one cluster id. So "closed" means "issued and not open", and
 * needs no list. A takeover may lose commits, so it starts a new era: an id that a lost commit issued is
 * never issued again and never counts as closed, and its blocks are not taken for garbage.
 */
export class Owners {
  readonly open = new Map<string, Owner>()
  private readonly issued: Counts

  constructor(snapshot?: OwnersSnapshot) {
    this.issued = new Counts(snapshot?.issued)
    for (const { id, kept, held, reservation } of snapshot?.open ?? []) {
      this.open.set(id, { kept, held: new Counts(held), reservation })
    }
  }

  issue(era: string): string {
    this.issued.add(era)
    const id = `${era}-${this.issued.of(era)}`
    this.open.set(id, { kept: false, held: new Counts(), reservation: null })
    return id
  }

  isClosed(id: string): boolean {
    const [era, number] = id.split('-')
    return Number(number) <= this.issued.of(era) && !this.open.has(id)
  }

  snapshot(): OwnersSnapshot {
    return {
      issued: this.issued.entries(),
      open: [...this.open].map(([id, owner]) => ({ id, ...owner, held: owner.held.entries() })),
    }
  }
}
