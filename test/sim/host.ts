import { blank, type Saved } from '../../election/log/saved.ts'
import { DISCOVERY_TICK_MS } from '../../node/discovery/announcements.ts'
import { Process } from './process.ts'

export interface HostOptions {
  /** The names of other hosts, or of this one. */
  join?: string[]
  /** Hosts with the same home are one machine. */
  home?: string
  zone?: string
  /** The number after --discover, or `true` for none. */
  discover?: number | true
}

/** A place where a peer runs: an address and a folder, which outlive each process. */
export class Host {
  readonly world
  readonly name: string
  readonly options: HostOptions
  /** What DHCP has given it. */
  ip: string
  port = 7400
  clockErrorMs = 0
  disk: Saved
  process: Process | undefined

  constructor(world, name: string, options: HostOptions) {
    this.world = world
    this.name = this.ip = name
    this.options = options
    this.disk = blank(world.random.id())
  }

  get id(): string {
    return this.disk.hardState.id
  }

  get address(): string {
    return `${this.ip}:${this.port}`
  }

  /** A --join list gives the bare name, which is not how the peer spells its address. */
  answersTo(address: string): boolean {
    return address === this.name || address === this.address
  }

  /** The election's machine in the running process. */
  get peer(): Process['participant'] {
    if (!this.process) throw new Error(`${this.name} is not running`)
    return this.process.participant
  }

  start(): void {
    this.process ??= new Process(this)
  }

  /** A running peer notices by its next look at the machine's interfaces. */
  lease(ip: string): void {
    const { process } = this
    this.ip = ip
    process?.after(this.world.random.below(DISCOVERY_TICK_MS), () => process.move(this.address))
  }

  /** SIGKILL. */
  kill(): void {
    const { process } = this
    this.powerOff()
    if (process) this.world.network.closeConnectionsOf(process)
  }

  /** Like `kill`, but nobody is told. */
  powerOff(): void {
    this.process?.crash()
    this.process = undefined
  }

  /** SIGTERM. */
  stop(): void {
    const { process } = this
    this.announceStop()
    const leave = () =>
      process?.request({ type: 'leave', forGood: false }, () => process.after(1, () => this.kill()))
    process?.run(() => (process.program.handOver ? process.program.handOver(leave) : leave()))
  }

  announceStop(): void {
    const { process } = this
    process?.run(() => process.handle({ type: 'stopping' }))
  }

  wipe(): void {
    this.kill()
    this.disk = blank(this.world.random.id())
    this.world.application.wipe?.(this)
  }
}
