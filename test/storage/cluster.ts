import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { onTestFinished } from 'vitest'
import { Namespace, Store, StoreClient, StoreMaster, unwrap } from '../../storage/index.ts'
import { failure, member, tempDir } from './support.ts'

/** Real stores on real folders, wired in memory. The master stands apart, and its log never fails. */
export class Cluster {
  dir = tempDir()
  namespace = new Namespace()
  peers = new Map()
  warnings = []
  /** Called before each call between peers, and for each piece of a body. It may throw. */
  onCall = (_id, _method, _request) => {}
  onBytes = (_id, _method, _bytesSoFar) => {}
  client = new StoreClient((run) => this.throughGateway(run))
  /** Pairs of live peers with no way between them. */
  cuts = []
  /** By peer, the files in the log that it set aside at a takeover. */
  oldLogs = new Map()
  unreadableLogs = new Set()
  /** Logs from still earlier takeovers, which every peer has. */
  earlierLogs = []
  clusterId = 'test'
  master
  runs = 0

  static async of(count) {
    const cluster = new Cluster()
    onTestFinished(() => cluster.stop())
    cluster.elect()
    for (let i = 0; i < count; i++) await cluster.start(`p${i}`)
    return cluster
  }

  async start(id) {
    const peer = { member: member(id, { run: String(++this.runs) }), up: true }
    this.peers.set(id, peer)
    const master = () => this.proxy(peer, { member: { id: 'master' }, up: true }, () => this.master.service)
    peer.store = await Store.open(join(this.dir, id), {
      ...this.view(peer),
      id,
      run: peer.member.run,
      master,
      oldLogs: {
        paths: async () => (this.oldLogs.has(id) ? [...this.earlierLogs, join(this.dir, `${id}.log`)] : []),
        files: async () => {
          if (this.unreadableLogs.has(id)) throw new Error('EIO')
          return this.oldLogs.get(id)
        },
      },
    })
    this.announce()
  }

  elect() {
    this.master?.stop()
    this.master = new StoreMaster({
      ...this.view({ up: true }),
      clusterId: this.clusterId,
      namespace: this.namespace,
      propose: async (command) => this.namespace.apply(structuredClone(command)),
      confirm: async () => {},
    })
    for (const { store } of this.peers.values()) store.masterChanged()
  }

  /** The peer stops answering at once, and is declared dead a moment later. */
  kill(id) {
    const peer = this.peers.get(id)
    if (!peer.up) return
    peer.up = false
    peer.store.stop()
    setTimeout(() => this.declareDead(peer), 20)
  }

  /** The peer's calls hang and no connection breaks. */
  freeze(id) {
    const peer = this.peers.get(id)
    peer.frozen = true
    setTimeout(() => this.declareDead(peer), 20)
  }

  store = (id) => this.peers.get(id).store
  pathOf = (id, block) => join(this.dir, id, block)
  filesOn = (id) => readdirSync(join(this.dir, id))
  live = () => [...this.peers].filter(([, peer]) => peer.up && !peer.frozen).map(([id]) => id)
  onDisk = (block) => this.live().filter((id) => existsSync(this.pathOf(id, block)))
  allFiles = () => this.live().flatMap(this.filesOn)
  blockOf = (path) => unwrap(this.namespace.files(path))[0][1].extents[0].block

  openJob() {
    const owner = unwrap(this.namespace.apply({ type: 'open', request: `job ${++this.runs}`, era: 'e' }))
    this.namespace.keep(owner)
    return owner
  }

  stop() {
    this.master.stop()
    for (const { store } of this.peers.values()) store.stop()
  }

  declareDead(peer) {
    peer.member.state = 'dead'
    this.announce()
  }

  announce() {
    this.master.membersChanged()
    for (const { store } of this.peers.values()) store?.membersChanged()
  }

  view(from) {
    return {
      members: () => [...this.peers.values()].map((peer) => peer.member),
      peer: (id) => this.proxy(from, this.peers.get(id), () => this.store(id).blocks),
      warn: (message) => this.warnings.push(message),
    }
  }

  async throughGateway(run) {
    const [id] = this.live()
    try {
      return await run(this.proxy({ up: true }, this.peers.get(id), () => this.store(id).gateway, 'gateway.'))
    } catch (error) {
      if (error.code !== 'UNREACHABLE') throw error
      return this.throughGateway(run)
    }
  }

  proxy(from, to, service, prefix = '') {
    const cluster = this
    const { id } = to.member
    const call = async (method, request, signal) => {
      const check = async () => {
        if (to.frozen) await sleep(60_000, undefined, { signal })
        signal?.throwIfAborted()
        const isCut = this.cuts.some(
          (cut) => cut.includes(id) && cut.includes(from.member?.id) && from !== to,
        )
        if (!from.up || !to.up || isCut) throw failure('UNREACHABLE')
      }
      async function* carry(body) {
        let sent = 0
        for await (const piece of body) {
          // In smaller pieces than the store's, so that a fault can strike in the middle of a small file.
          for (let at = 0; at < piece.length; at += 2 ** 18) {
            const bytes = piece.subarray(at, at + 2 ** 18)
            cluster.onBytes(id, prefix + method, sent)
            await check()
            sent += bytes.length
            yield bytes
          }
        }
      }
      const wire = (value) => (value.body ? { ...value, body: carry(value.body) } : structuredClone(value))
      this.onCall(id, prefix + method, request)
      await check()
      return wire(await service()[method](wire(request), signal).finally(check))
    }
    return new Proxy({}, { get: (_, method) => (request, signal) => call(method, request, signal) })
  }
}
