import { readdirSync } from 'node:fs'
import { expect, it, onTestFinished } from 'vitest'
import { expectExact, Gated, sandbox } from '../e2e/fixtures.ts'
import { churn, spawnGuest, startGuest } from '../support/guests.ts'
import { Command, until } from '../support/sandbox.ts'
import { makeMachines } from './machines.ts'
import { BehindNat } from './nat.ts'

/** A cluster, and beside it the routers of some homes. */
async function clusterAndRouters(box, memberCount, routerCount) {
  const machines = makeMachines(box, memberCount + routerCount)
  const members = machines.slice(0, memberCount)
  const join = ['--join', members.map(({ address }) => address).join()]
  await Promise.all(members.map(({ options }) => box.startPeer({ ...options, args: join })))
  await members[0].untilStatus(
    'a whole cluster',
    ({ master, survives }) => master && survives === memberCount >> 1,
  )
  return { member: members[0], routers: machines.slice(memberCount), join }
}

/** How many of a job's maps and reduces each peer won, by the status page's timeline. */
async function winsByPeer(member, id) {
  const { url } = await member.json('ui', '--no-open')
  const script = 'fetch(process.argv[1]).then((reply) => reply.text()).then(console.log)'
  const argv = [
    ...member.options.prefix,
    process.execPath,
    '-e',
    script,
    url.replace('/?', `/api/job?id=${id}&`),
  ]
  const wins = new Map()
  for (const { peer, phase, outcome, count } of (await new Command(argv).ended).json().story.spans)
    if (phase !== 'plan' && outcome === 'done') wins.set(peer, (wins.get(peer) ?? 0) + count)
  return wins
}

async function expectMostlyBy(guests, member, id) {
  const wins = await winsByPeer(member, id)
  const sum = (counts) => counts.reduce((total, count) => total + count, 0)
  const own = guests.map((guest) => wins.get(guest.id) ?? 0)
  expect(Math.min(...own)).toBeGreaterThan(0)
  expect(sum(own)).toBeGreaterThan(sum([...wins.values()]) / 2)
}

it("two guests, each behind its own NAT, do most of a sort's and a query's tasks", async () => {
  const box = sandbox()
  const { member, routers, join } = await clusterAndRouters(box, 3, 2)
  const homes = routers.map((router) => new BehindNat(box, router))
  const guests = await Promise.all([
    startGuest(box, { ...homes[0].options, slots: 4, args: [...join, '--guest'] }),
    startGuest(box, { ...homes[1].options, slots: 4, args: join }),
  ])
  expect(guests[1].stderr).toMatch(/cannot dial this one back.*So this peer is a guest/)
  const before = await member.json('status')
  const seen = before.peers.filter(({ role }) => role === 'guest').map(({ address }) => address.split(':')[0])
  expect(seen.sort()).toEqual(routers.map(({ host }) => host))

  // A map for each of the eleven slots, so that who runs them is no race.
  const lines = Array.from(
    { length: 11 * 2000 },
    (_, row) => `${10_000 + ((row * 7919) % 50_021)},${10_000 + row}`,
  )
  for (let file = 0; file < 11; file++)
    box.write(`rows/${file}.csv`, `k,v\n${lines.slice(2000 * file, 2000 * (file + 1)).join('\n')}\n`)
  await member.json('fs', 'put', 'rows', 'mr:/rows')
  const cut = ['--split-size', 24_004, '--reducers', 4, '--no-backup-tasks']

  // From a guest's own machine, where the command finds only the guest.
  const sort = (
    await box.ok(['submit', 'sort', 'mr:/rows', '-o', 'sorted', ...cut, '--json'], homes[0].options)
  ).json()
  expect(box.parts('sorted') === `${[...Array(11).fill('k,v'), ...lines].sort().join('\n')}\n`).toBe(true)
  await expectMostlyBy(guests, member, sort.id)

  const sql = "SELECT k % 1000 AS g, sum(v)::BIGINT AS total FROM 'mr:/rows/*.csv' GROUP BY ALL"
  const query = await member.json('sql', sql, '-o', 'totals', '--format', 'csv', ...cut)
  const totals = Array(1000).fill(0)
  for (const [k, v] of lines.map((line) => line.split(',').map(Number))) totals[k % 1000] += v
  expect(box.sortedLines('totals').filter((line) => line !== 'g,total')).toEqual(
    totals.map((total, group) => `${group},${total}`).sort(),
  )
  await expectMostlyBy(guests, member, query.id)

  await Promise.all(guests.map((guest) => guest.kill()))
  const after = await member.untilStatus('the guests to be gone', ({ peers }) => peers.length === 3)
  expect(after).toMatchObject({ term: before.term, survives: 1, problems: [] })
  for (const { stderr } of box.peers)
    expect(stderr.slice(stderr.search(/Guest \w+ on|$/))).not.toContain('"warn"')
})

it('with a guest killed and another started every two seconds, only running attempts run twice', async () => {
  const box = sandbox()
  const client = await box.startCluster(3)
  const guests = await Promise.all([0, 1, 2].map(() => startGuest(box)))
  const before = await client.status()
  const maps = 300
  const job = box.write(
    'job.mjs',
    `import { appendFileSync } from 'node:fs'
     export default {
       input: { splits: () => Array.from({ length: ${maps} }, (_, map) => map), read: (map) => [map] },
       setup({ params, attempt }) {
         appendFileSync(params.journal, process.ppid + ' ' + attempt.split('-').slice(1, 3).join('-') + '\\n')
       },
       async map(map, ctx) {
         await new Promise((resolve) => setTimeout(resolve, 100))
         ctx.count('maps')
         ctx.emit(map % 10, map)
       },
       reduce(digit, maps, ctx) {
         ctx.count('digits')
         ctx.emit(digit, [...maps].reduce((sum, map) => sum + map))
       },
     }`,
  )
  const stop = churn(guests, () => spawnGuest(box))
  onTestFinished(stop)
  const options = {
    output: box.path('out'),
    reducers: 4,
    backupTasks: false,
    params: { journal: box.path('journal') },
  }
  const report = await client.run(job, options)
  const killed = stop().map(({ pid }) => `${pid}`)

  expect(report).toMatchObject({ state: 'succeeded', counters: { maps, digits: 10 } })
  expect(box.sortedLines('out')).toEqual(
    Array.from({ length: 10 }, (_, digit) => `${digit}\t${4350 + 30 * digit}`),
  )
  const starts = box
    .read('journal')
    .trim()
    .split('\n')
    .map((line) => line.split(' '))
  // A guest has one slot, so only the last attempt that it began can have been running.
  const lastOnKilled = killed.map((pid) => starts.findLast(([peer]) => peer === pid))
  const repeated = starts.filter(([, task], at) =>
    starts.some(([, other], later) => later > at && other === task),
  )
  expect(repeated.filter((start) => !lastOnKilled.includes(start))).toEqual([])
  expect(killed.length).toBeGreaterThanOrEqual(2)
  expect(lastOnKilled.filter(Boolean).length).toBeGreaterThan(0)
  expect(await client.status()).toMatchObject({ term: before.term, survives: 1, problems: [] })
})

it('a guest that sleeps, and wakes on another network, goes on with its attempts', async () => {
  const box = sandbox()
  const { member, routers, join } = await clusterAndRouters(box, 1, 2)
  const laptop = new BehindNat(box, routers[0])
  const guest = await startGuest(box, { ...laptop.options, slots: 2, args: [...join, '--guest'] })
  const job = new Gated(box, { maps: 3, reducers: 3 })
  const submit = await job.submit('out', ['--no-backup-tasks'], member.options)
  await until('a map in every slot', () => job.journal().length === 3)

  guest.signal('SIGSTOP')
  laptop.plugInto(routers[1], '192.168.2')
  await member.untilStatus('the guest to be gone', ({ peers }) => peers.length === 1)
  guest.signal('SIGCONT')
  await member.untilStatus('it to be back', ({ peers }) => peers[1]?.address.startsWith(routers[1].host))
  await until('its maps to be adopted', async () => (await member.json('job', submit.id)).maps.running === 3)
  job.openAll()
  await expectExact(box, job, submit)
  expect(job.journal().filter(({ task }) => task.startsWith('map'))).toHaveLength(3)
})

it('a guest on a slow link gets no heavy input, and no output for a folder that it does not share', async () => {
  const box = sandbox()
  const { member, routers, join } = await clusterAndRouters(box, 1, 1)
  const home = new BehindNat(box, routers[0])
  home.throttle('1mbit')
  box.write('shared/marker', '')
  // `ip netns exec` gives the guest mounts of its own.
  const prefix = [...home.options.prefix, 'sh', '-c', 'mount -t tmpfs none shared && exec "$@"', 'sh']
  const guest = await startGuest(box, { ...home.options, prefix, args: [...join, '--guest'] })

  await member.json('gen', 'text', '4m', '-o', 'mr:/text')
  await until('the guest to hear that its link is slow', async () => {
    const sort = await member.json(
      'submit',
      'sort',
      'mr:/text',
      '-o',
      'mr:/sorted',
      '--overwrite',
      '--split-size',
      '1m',
      '--reducers',
      2,
    )
    expect((await winsByPeer(member, sort.id)).has(guest.id)).toBe(false)
    return guest.stderr.includes("not worth sending over this guest's link")
  })

  const light = new Gated(box, { maps: 2, reducers: 1 })
  const first = await light.submit('out', [], member.options)
  await until('a light map on the guest', () => light.journal().some(({ peer }) => peer === guest.pid))
  light.openAll()
  await expectExact(box, light, first)

  const shared = new Gated(box, { maps: 2, reducers: 1, name: 'shared-job' })
  const second = await shared.submit(`file://${box.path('shared/out')}`, [], member.options)
  await until('the guest to say why', () =>
    guest.stderr.includes('is not the folder that the cluster writes to'),
  )
  shared.openAll()
  await expectExact(box, shared, second, 'shared/out')
  expect(readdirSync(`/proc/${guest.pid}/root${box.path('shared')}`)).toEqual([])
})

it('a peer whose port is closed is a guest until it is opened, and a member stays one', async () => {
  const box = sandbox()
  const [first, second] = makeMachines(box, 2)
  const args = ['--join', first.address]
  await box.startPeer({ ...first.options, args })
  await first.untilStatus('a master', ({ master }) => master)
  const close = () => second.nft('add rule ip cuts in tcp dport { 7400, 7401 } reject with tcp reset')
  const untilSecondIs = (role) =>
    first.untilStatus(`a ${role}`, ({ peers }) => peers.length === 2 && peers[1].role === role)

  const code = "require('net').createServer().listen(7400, () => console.log('bound'))"
  const holder = new Command([...second.options.prefix, process.execPath, '-e', code])
  box.commands.push(holder)
  await until('the usual port to be taken', () => holder.stdout)
  close()
  const peer = await box.startPeer({ ...second.options, args })
  await untilSecondIs('guest')
  await holder.kill()
  second.heal()
  // The port that its owner was told to open, though the usual one is free by now.
  expect((await untilSecondIs('standby')).peers[1].address).toBe(`${second.host}:7401`)

  await peer.kill()
  close()
  const again = await box.startPeer({ ...second.options, args, dir: peer.dir })
  await until('its warning', () => /cannot dial this one back.*Open that port/.test(again.stderr))
  expect(again.stderr).not.toContain('guest')
})

it("a guest runs a Streaming job's scripts, with their files", async () => {
  const box = sandbox()
  await box.startCluster(1, { env: { WHO: 'member' } })
  const guest = await startGuest(box, { env: { WHO: 'guest' } })
  // Each peer's script waits until the other's has begun, so the guest has a task of each phase.
  const script = box.write(
    'meet.sh',
    `touch "${box.dir}/$1-$WHO"
    until [ -e "${box.dir}/$1-guest" ] && [ -e "${box.dir}/$1-member" ]; do sleep 0.05; done
    echo "reporter:counter:$1,$WHO,1" >&2
    sed "s/$/ $(cat word)/"`,
  )
  const lines = ['a', 'b', 'c', 'd']
  for (const line of lines) box.write(`in/${line}`, `${line}\n`)
  const { stdout } = await box.ok([
    ...['streaming', '--peer', box.peers[0].address, '-files', `${script},${box.write('word', 'w')}`],
    ...['-input', 'in', '-output', 'out', '-numReduceTasks', 2],
    ...['-mapper', 'sh meet.sh map', '-reducer', 'sh meet.sh reduce'],
  ])
  expect(box.sortedLines('out').map((line) => line.split(/\s+/).join())).toEqual(
    lines.map((line) => `${line},w,w`),
  )
  expect(stdout).toMatch(/map.guest.*reduce.guest/s)
  expect(guest.stderr).not.toContain('Leaves a task')
})
