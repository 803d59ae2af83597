import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { pathsBelow } from '../support/listing.ts'
import { ROOT, until } from '../support/sandbox.ts'
import { sandbox } from './fixtures.ts'

const LOOP = join(ROOT, 'test/e2e/jobs/loop.ts')
const KEYS = 12

/** Submits jobs/loop.ts with no client left behind, and resolves once it waits at the gate. */
async function loopUntil(box, gate, { rounds, random = '' }) {
  box.write('gate', String(gate))
  const params = Object.entries({ dir: box.dir, rounds, random }).flatMap(([name, value]) => [
    '-p',
    `${name}=${value}`,
  ])
  const { stdout } = await box.ok([
    'submit',
    LOOP,
    '--detach',
    '--reducers',
    3,
    '--no-backup-tasks',
    '--file',
    box.write('step', '1'),
    ...params,
  ])
  const id = stdout.trim()
  const journal = () =>
    existsSync(box.path('journal')) ? box.read('journal').split('\n').slice(0, -1).map(JSON.parse) : []
  await until('the loop to reach its gate', () => journal().some(({ round }) => round === gate))

  async function finish() {
    box.write('gate', String(rounds))
    const report = (await box.ok(['wait', id, '-o', 'out', '--json'])).json()
    const first = JSON.parse(report.pipeline.returned)
    expect(first).toHaveLength(KEYS)
    expect(box.sortedLines('out')).toEqual(
      first.map(([key, total]) => `${(key + rounds) % KEYS}\t${total + rounds}`).sort(),
    )
    expect(report.counters.moves).toBe(KEYS * rounds)
    return report
  }
  return { id, journal, finish }
}

async function killAll(peers) {
  await Promise.all(peers.map((peer) => peer.kill()))
}

describe('a pipeline outlives', () => {
  it('its client, its master and its own peer, and goes back no further than its checkpoint', async () => {
    const box = sandbox()
    const client = await box.startCluster(5)
    const loop = await loopUntil(box, 10, { rounds: 12 })
    const { pipeline } = await client.job(loop.id)
    expect(pipeline.steps.filter(({ checkpoint }) => checkpoint)).toHaveLength(1)
    const master = await box.master(client)
    const own = box.livePeers.find(({ id }) => id === pipeline.peer)
    const before = loop.journal().length
    await killAll([master, own])

    await loop.finish()
    // The checkpoint is the eighth step from the start, which holds the totals of round 6.
    expect(
      Math.min(
        ...loop
          .journal()
          .slice(before)
          .map(({ round }) => round),
      ),
    ).toBeGreaterThan(6)
  })

  it('every peer, and all the parts that they held', async () => {
    const box = sandbox()
    await box.startCluster(3)
    const loop = await loopUntil(box, 9, { rounds: 10 })
    const peers = box.livePeers
    await killAll(peers)
    const restarted = await Promise.all(peers.map(({ dir }) => box.startPeer({ dir })))

    await loop.finish()
    const again = loop.journal().filter(({ peer }) => restarted.some(({ pid }) => pid === peer))
    expect([...new Set(again.map(({ round }) => round))]).toEqual([7, 8, 9])
    await until('the peers to delete what they kept', () =>
      peers.every(({ dir }) => pathsBelow(join(dir, 'scratch')).every((path) => !path.includes(loop.id))),
    )
  })

  it('the loss of random data, and writes what agrees with what its function saw', async () => {
    const box = sandbox()
    await box.startCluster(3)
    const loop = await loopUntil(box, 2, { rounds: 3, random: 'yes' })
    const peers = box.livePeers
    await killAll(peers)
    await Promise.all(peers.map(({ dir }) => box.startPeer({ dir })))
    await loop.finish()
  })
})

describe('on a cluster', () => {
  it("a closure has p, its own peer's side files and large values", async () => {
    const box = sandbox()
    await box.startCluster(3)
    box.write(
      'far.ts',
      `import { readFileSync } from 'node:fs'
       import { setTimeout as sleep } from 'node:timers/promises'
       import { defineJob, definePipeline } from 'mrpeer'
       export default definePipeline(async (p) => {
         const path = p.sideFile('side')
         const table = Array.from({ length: 100_000 }, (_, n) => n * 2)
         const slowly = defineJob({ async map(item, ctx) { await sleep(300); ctx.emit(item) }, reducers: 0 })
         const seen = (at) => p.from(Array(9).fill(at), 9)
           .map((n, ctx) => [p.params.who, p.inputs.length, readFileSync(path, 'utf8'), table[n],
             path === ctx.sideFile('side') && path === p.sideFile('side'), process.ppid])
           .through(slowly).map(([row]) => row).collect()
         return [...(await seen(99_999)), ...(await seen(99_999))]
       })`,
    )
    const args = ['submit', 'far.ts', box.write('in', 'x'), '--file', box.write('side', 's'), '-p', 'who=me']
    const rows = JSON.parse((await box.ok([...args, '-o', 'out', '--json'])).json().pipeline.returned)
    expect(rows.map((row) => row.slice(0, -1))).toEqual(Array(18).fill(['me', 1, 's', 199_998, true]))
    expect(new Set(rows.map((row) => row.at(-1))).size).toBeGreaterThan(1)
  })
})

describe('the command', () => {
  it('runs independent branches side by side, and shows and explains the steps', async () => {
    const box = sandbox()
    box.write(
      'meet.ts',
      `import { existsSync, writeFileSync } from 'node:fs'
       import { definePipeline } from 'mrpeer'
       const meet = ([mine, theirs]) => { writeFileSync(mine, ''); while (!existsSync(theirs)); return mine }
       export default definePipeline((p) =>
         Promise.all([p.from([['a', 'b']]).map(meet).collect(), p.from([['b', 'a']]).map(meet).distinct().count()]))`,
    )
    const explained = await box.ok(['explain', 'meet.ts', '--reducers', 2])
    expect(explained.stdout.replace(/\S*(?=meet\.ts)/g, '')).toMatchInlineSnapshot(`
      "Step 1, from meet.ts:5
        map     from → map → collect → to the function
      Step 2, from meet.ts:5
        map     from → map
        reduce  distinct, in 2 parts → kept on the peers
      Step 3, from meet.ts:5
        map     step 2
        reduce  count, in one part → to the function
      What goes to the function was taken to be empty; with real data it may ask for other steps.
      "
    `)
    expect(existsSync(box.path('a'))).toBe(false)
    const { stdout } = await box.ok(['run', 'meet.ts', '-o', 'out', '--slots', 2])
    expect(stdout).toMatch(/returned +\[\["a"\],1\]/)
    expect(stdout).toMatch(
      /2 +done +[\d.]+ s +1\/1 maps +\d+\/\d+ reduces +\d+ in +\d+ out +\d+ in largest task +meet.ts:5 +from, map, distinct/,
    )
  })

  it('explains a plain job as one step', async () => {
    const box = sandbox()
    const { stdout } = await box.ok(['explain', 'wordcount', box.write('in', 'a')])
    expect(stdout).toBe(
      'Step 1\n  map     read the input → map → combine\n  reduce  merge, partitioned by hash → combine → write\n',
    )
  })
})
