import assert from 'node:assert'
import { crc32 } from 'node:zlib'
import type { StateMachine } from '../../election/index.ts'
import type { Application } from './application.ts'
import type { Outcome, Process, Program } from './process.ts'
import type { World } from './world.ts'

/** Hashes every command, so that two machines agree only if they applied the same ones in the same order. */
export class Tally implements StateMachine<string, number> {
  count = 0
  hash = 0

  apply(command: string): number {
    this.hash = crc32(command, this.hash)
    this.count++
    return this.count
  }

  /** Padded to several messages. */
  snapshot(): unknown {
    return [this.count, 'x'.repeat(600), this.hash]
  }

  restore(snapshot: unknown): void {
    ;[this.count, , this.hash] = (snapshot ?? [0, '', 0]) as [number, string, number]
  }
}

interface Book {
  hashes: Map<number, number>
  commands: Map<number, string>
  acknowledged: number
}

/** The plainest application: it proposes and reads, and checks that all peers tell one story. */
export class Ledger implements Application {
  private readonly world: World
  private readonly books = new Map<string | undefined, Book>()

  constructor(world: World) {
    this.world = world
  }

  start(process: Process): Program {
    const tally = new Tally()
    const apply = (command: string) => {
      const { hashes, commands } = this.bookOf(process)
      const count = tally.apply(command)
      assert.equal(hashes.get(count) ?? tally.hash, tally.hash, `two peers differ at command ${count}`)
      hashes.set(count, tally.hash)
      commands.set(count, command)
      return count
    }
    const machine = { tally, apply, snapshot: () => tally.snapshot(), restore: tally.restore.bind(tally) }
    return { machine }
  }

  work(): void {
    for (const process of this.world.processes) {
      if (!process.participant.leading) continue
      process.run(() => (this.world.chance(0.7) ? this.propose(process) : this.read(process)))
    }
  }

  propose(process: Process, done?: (outcome: Outcome) => void): void {
    const { random } = this.world
    const book = this.bookOf(process)
    const command = random.id().repeat(this.world.chance(0.1) ? 60 : 1)
    process.request({ type: 'propose', command }, (outcome) => {
      if (!outcome.error) {
        const count = outcome.value as number
        assert.equal(book.commands.get(count), command, 'a proposal got the result of another')
        book.acknowledged = Math.max(book.acknowledged, count)
      }
      done?.(outcome)
    })
  }

  read(process: Process, done?: (outcome: Outcome) => void): void {
    const { acknowledged } = this.bookOf(process)
    process.request({ type: 'confirm' }, (outcome) => {
      assert(outcome.error || this.countOn(process) >= acknowledged, 'a confirmed read was stale')
      done?.(outcome)
    })
  }

  isSettled(): boolean {
    const voters = this.world.processes.filter(({ participant }) =>
      participant.voters().includes(participant.id),
    )
    const counts = new Set(voters.map((voter) => this.countOn(voter)))
    return counts.size === 1 && this.countOn(voters[0]) >= this.bookOf(voters[0]).acknowledged
  }

  countOn(process: Process): number {
    return (Reflect.get(process.program.machine, 'tally') as Tally).count
  }

  private bookOf({ participant: { clusterId } }: Process): Book {
    const book = this.books.get(clusterId) ?? { hashes: new Map(), commands: new Map(), acknowledged: 0 }
    this.books.set(clusterId, book)
    return book
  }
}
