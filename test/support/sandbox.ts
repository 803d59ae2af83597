// A throwaway home and folder, in which the built `mrpeer` runs as real processes on loopback.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath, pathToFileURL } from 'node:url'

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))
export const DIST = process.env.MRPEER_DIST ?? join(ROOT, 'dist')

/** Polls until `probe` gives something truthy, and returns it. */
export async function until(what, probe, timeoutMs = 90_000) {
  for (const deadline = performance.now() + timeoutMs; ; await sleep(20)) {
    const found = await probe()
    if (found) return found
    if (performance.now() > deadline) throw new Error(`Gave up waiting for ${what}`)
  }
}

export function isAlive(pid) {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}

export class Command {
  stdout = ''
  stderr = ''

  constructor(argv, options) {
    this.child = spawn(argv[0], argv.slice(1), { stdio: ['ignore', 'pipe', 'pipe'], ...options })
    this.pid = this.child.pid
    for (const name of ['stdout', 'stderr']) {
      this.child[name]?.setEncoding('utf8').on('data', (text) => {
        this[name] += text
      })
    }
    this.ended = once(this.child, 'close').then(([code]) => ({
      code,
      stdout: this.stdout,
      stderr: this.stderr,
      json: () => JSON.parse(this.stdout.trim().split('\n').at(-1)),
    }))
  }

  get isRunning() {
    return this.child.exitCode === null && this.child.signalCode === null
  }

  signal(name) {
    this.child.kill(name)
  }

  kill(name = 'SIGKILL') {
    this.signal(name)
    return this.ended
  }
}

export class Sandbox {
  dir = mkdtempSync(join(tmpdir(), 'mrpeer-test-'))
  home = join(this.dir, 'home')
  commands = []
  peers = []
  clients = []

  path(...names) {
    return resolve(this.dir, ...names)
  }

  write(name, content) {
    mkdirSync(dirname(this.path(name)), { recursive: true })
    writeFileSync(this.path(name), content)
    return this.path(name)
  }

  read(name) {
    return readFileSync(this.path(name), 'utf8')
  }

  /** An output folder's parts, end to end. */
  parts(folder, encoding = 'utf8') {
    const names = readdirSync(this.path(folder)).filter((name) => name.startsWith('part-'))
    return names
      .sort()
      .map((name) => readFileSync(this.path(folder, name), encoding))
      .join('')
  }

  sortedLines(folder) {
    return this.parts(folder).split('\n').slice(0, -1).sort()
  }

  /** `prefix` goes before the command, to run it in a network namespace for instance. */
  spawn(args, { env, prefix = [], ...options } = {}) {
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('MRPEER_'))
    mkdirSync(this.path('tmp'), { recursive: true })
    const command = new Command([...prefix, process.execPath, join(DIST, 'mrpeer.js'), ...args.map(String)], {
      cwd: this.dir,
      env: { ...Object.fromEntries(inherited), MRPEER_HOME: this.home, TMPDIR: this.path('tmp'), ...env },
      ...options,
    })
    this.commands.push(command)
    return command
  }

  cli(args, options) {
    return this.spawn(args, options).ended
  }

  /** As `cli`, but anything other than success throws. */
  async ok(args, options) {
    const result = await this.cli(args, options)
    if (result.code !== 0)
      throw new Error(`mrpeer ${args.join(' ')} exited with ${result.code}:\n${result.stderr}`)
    return result
  }

  /** Resolves once it listens. Given the `dir` of an earlier peer, it is that peer again. */
  async startPeer({
    dir = this.path(`peer-${this.peers.length}`),
    slots = 1,
    args = ['--listen', '127.0.0.1:0'],
    ...options
  } = {}) {
    const peer = this.spawn(['start', '--dir', dir, '--slots', slots, ...args], options)
    peer.dir = dir
    this.peers.push(peer)
    ;[, peer.id, peer.address] = await until('a peer to listen', () => {
      if (!peer.isRunning) throw new Error(`A peer did not start:\n${peer.stderr}`)
      return /Peer (\w+) listens on \S+ as (\S+),/.exec(peer.stderr)
    })
    return peer
  }

  async startCluster(size, options) {
    await Promise.all(Array.from({ length: size }, () => this.startPeer(options)))
    const client = await this.connect()
    await this.settled(client)
    return client
  }

  get livePeers() {
    return this.peers.filter((peer) => peer.isRunning)
  }

  /** A client in this process, since starting the command for each poll would be slow. */
  async connect(peers) {
    const { connect } = await import(pathToFileURL(join(DIST, 'index.js')).href)
    for (const name of ['MRPEER_KEY', 'MRPEER_KEY_FILE', 'MRPEER_PEER']) delete process.env[name]
    process.env.MRPEER_HOME = this.home
    const client = await connect({ peers })
    this.clients.push(client)
    return client
  }

  /** A client that runs jobs on this machine, and is closed with the sandbox. */
  async local(options) {
    const { local } = await import(pathToFileURL(join(DIST, 'index.js')).href)
    process.env.MRPEER_HOME = this.home
    const client = await local(options)
    this.clients.push(client)
    return client
  }

  /** Waits until the live peers are one cluster, with all the standbys and copies that they can have. */
  settled(client) {
    return until('the cluster to settle', async () => {
      const status = await client.status()
      const alive = status.peers.filter(({ state }) => state === 'alive')
      const pids = this.livePeers.map(({ pid }) => pid)
      const voters = pids.length >= 5 ? 5 : Math.min(pids.length, 3)
      const isWhole = alive.length === pids.length && alive.every(({ pid }) => pids.includes(pid))
      const hasVoters = alive.filter(({ role }) => role !== 'worker').length >= voters
      return status.master && isWhole && hasVoters && status.survives >= (voters - 1) >> 1 && status
    })
  }

  master(client) {
    return until('a master', async () => {
      const { master } = await client.status()
      return this.livePeers.find(({ id }) => id === master)
    })
  }

  async close() {
    await Promise.all(this.clients.map((client) => client.close()))
    await Promise.all(this.commands.map((command) => command.kill()))
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 })
  }
}
