import assert from 'node:assert'
import { pinnedBy } from '../../../scheduler/files/source.ts'
import { COPIES } from '../../../storage/blocks/placement.ts'
import { spawn } from './calls.ts'
import { putFile, submitJob } from './clients.ts'
import { Oracle } from './oracle.ts'
import { SimPeer } from './peer.ts'
import { filesKeptBy } from './pipeline-oracle.ts'

/** The whole product on top of the election: jobs and files, under every fault. */
export class MapReduce {
  oracle = new Oracle(this)
  /** How each job's tasks behave. */
  recipes = new Map()
  /** Every file ever put. */
  files = []
  disks = new Map()
  /** By host, the results that it has kept. */
  kept = new Map()
  /** One for each master that there has been. */
  referees = []
  /** Those that have had an event since they were last validated. */
  changedMasters = new Set()
  nextWorkMs = 0

  constructor(world) {
    this.world = world
    // Small enough that a storm has several snapshots, and its larger entries come in parts.
    world.sizes = { messageBytes: 2048, compactionBytes: 12_000 }
  }

  start(process) {
    return new SimPeer(this, process)
  }

  diskOf(host) {
    if (!this.disks.has(host)) this.disks.set(host, new Map())
    return this.disks.get(host)
  }

  keptOn(host) {
    if (!this.kept.has(host)) this.kept.set(host, new Map())
    return this.kept.get(host)
  }

  copiesOf(block) {
    return [...this.disks.values()].filter((disk) => disk.has(block)).length
  }

  wipe(host) {
    const { wiped } = this.oracle
    for (const block of this.diskOf(host).keys()) wiped.set(block, (wiped.get(block) ?? 0) + 1)
    this.disks.delete(host)
    this.kept.delete(host)
  }

  work() {
    const { random, timeline, processes } = this.world
    const [process] = random.sample(processes, 1)
    if (timeline.nowMs < this.nextWorkMs || !process?.participant.master) return
    // A backlog that outlasts the calm would look like a hang.
    const running = [...(this.world.master?.process.program.state.table.running() ?? [])]
    if (running.length > Math.max(1, this.world.hosts.length / 2)) return
    this.nextWorkMs = timeline.nowMs + random.below(6000)
    process.run(() => spawn((this.world.chance(0.7) ? submitJob : putFile)(process.program)))
  }

  /** A step of the simulation ends with each master having heard of all that it has applied. */
  check() {
    if (this.changedMasters.size === 0) return
    for (const { isOver, master } of this.changedMasters) if (!isOver) master.validate()
    this.changedMasters.clear()
  }

  isSettled() {
    return this.unsettled() === undefined
  }

  /** What the calm has yet to put right. */
  unsettled() {
    const master = this.world.master?.process.program
    if (!master) return 'there is no master'
    const { table, namespace } = master.state
    for (const id of this.oracle.bookOf(master).accepted)
      assert(table.summary(id), `accepted job ${id} is lost`)

    const isReplaced = ({ state, address }) =>
      state === 'dead' && this.world.hosts.some((host) => host.address === address)
    const replaced = master.participant.members().find(isReplaced)
    if (replaced) return `${replaced.id} is not dismissed, though another has its address`

    if (table.standing.size > 0) return 'a watch or a schedule still stands'
    const stuck = [...table.running()].find((job) => !this.lacksInput(job))
    if (stuck) return `job ${stuck.spec.id} has not ended`
    const littered = [...table.ended()].find(({ cleared, output }) => !cleared && output.kind === 'folder')
    if (littered) return `job ${littered.id} has left its staging folder`
    for (const { program } of this.world.processes) {
      const things = [...program.attempts.values()].map(({ assignment }) => assignment)
      const jobs = [...things, ...program.outputs.values(), ...program.copying.values()].map(({ job }) => job)
      const held = [...jobs, ...program.worker.jobs.keys()].find((id) => !table.job(id))
      if (held) return `${program.id} still holds something of job ${held}`
    }

    const wanted = Math.min(COPIES, this.world.hosts.length)
    for (const block of namespace.referencedBlocks()) {
      const copies = this.copiesOf(block)
      assert(copies > 0 || this.isExcused(block), `${block} has no copy`)
      if (copies > 0 && copies !== wanted) return `${block} has ${copies} copies`
    }
    const garbage = [...this.disks.values()]
      .flatMap((disk) => [...disk.keys()])
      .find((block) => namespace.isGarbage(block))
    return garbage && `${garbage} has not been collected`
  }

  /** Such a job waits, for longer than a simulation lasts. */
  lacksInput(job) {
    const files = [...pinnedBy([job.spec.bundle, ...job.spec.files]), ...filesKeptBy(job)]
    return files.some(({ extents }) => this.copiesOf(extents[0].block) === 0)
  }

  /** Only a wiped folder loses a block, or a takeover that rolled back the entry that made it garbage. */
  isExcused(block) {
    return this.oracle.wiped.has(block) || this.oracle.books.size > 1
  }
}
