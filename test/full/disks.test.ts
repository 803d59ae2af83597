import { execFileSync } from 'node:child_process'
import { appendFileSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statfsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it, onTestFinished } from 'vitest'
import { LogFile } from '../../election/disk/log-file.ts'
import { NoRoomError } from '../../election/errors.ts'
import { expectExact, Gated, sandbox } from '../e2e/fixtures.ts'
import { until } from '../support/sandbox.ts'
import { makeText } from '../support/words.ts'

/** About 4 MB. */
const TEXT = makeText(1, 100_000)

/** It is unmounted before the sandbox is removed, since a test's hooks run in reverse. */
function smallDisk(box, name, size) {
  const dir = box.path(name)
  mkdirSync(dir)
  execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${size}`, 'tmpfs', dir])
  onTestFinished(() => void execFileSync('umount', ['--lazy', dir]))
  return dir
}

const HAS_LOOP_DISKS = existsSync('/dev/loop-control') && existsSync('/usr/sbin/mkfs.ext4')

function fill(disk, spareBytes) {
  const { bavail, bsize } = statfsSync(disk)
  try {
    appendFileSync(join(disk, 'filler'), Buffer.alloc(bavail * bsize - spareBytes))
  } catch (error) {
    // A peer has written since, and the disk is no less full for that.
    if (error.code !== 'ENOSPC') throw error
  }
}

it('work goes round a full peer, and a write that needs it fails by name until there is room', async () => {
  const box = sandbox()
  const disk = smallDisk(box, 'disk', '32m')
  const full = await box.startPeer({ dir: join(disk, 'peer') })
  const client = await box.startCluster(2)
  const input = box.write('text', TEXT)
  await client.fs.put(input, 'mr:/text')
  const sort = (output) => client.run('sort', { input: 'mr:/text', output, splitBytes: 2 ** 20, reducers: 3 })
  const sorted = TEXT.split('\n').slice(0, -1).sort().join('\n')
  const gated = new Gated(box)
  const stuck = await gated.submit('mr:/stuck')

  fill(disk, 256 * 1024)
  gated.openAll()
  const put = box.cli(['fs', 'put', input, 'mr:/again'])
  for (const { code, stderr } of [await stuck.ended, await put]) {
    expect(code).toBe(1)
    expect(stderr).toContain(full.id)
    expect(stderr).toContain(full.dir)
  }
  expect(await client.fs.list('/')).toMatchObject([{ path: expect.stringContaining('text') }])

  await box.startPeer()
  await box.settled(client)
  expect(await sort(box.path('out'))).toMatchObject({ state: 'succeeded' })
  expect(box.parts('out') === `${sorted}\n`).toBe(true)

  // Its log has room of its own.
  rmSync(join(disk, 'filler'))
  fill(disk, 0)
  expect(await sort('mr:/out')).toMatchObject({ state: 'succeeded' })
  expect(full.isRunning).toBe(true)
})

it('a job whose maps outgrow every disk fails with the space it needs, and every peer runs the next', async () => {
  const box = sandbox()
  for (const name of ['a', 'b', 'c']) await box.startPeer({ dir: join(smallDisk(box, name, '100m'), 'peer') })
  const client = await box.connect(box.peers.map(({ address }) => address))
  await box.settled(client)
  for (let map = 0; map < 20; map++) box.write(`in/${map}`, `${'x'.repeat(99)}\n`)
  const job = box.write(
    'swell.mjs',
    `import { randomBytes } from 'node:crypto'
    export default {
      map(line, ctx) { for (let key = 0; key < 320; key++) ctx.emit(key, randomBytes(2 ** 16)) },
      reduce(key, values, ctx) { ctx.emit(key, 1) },
    }`,
  )
  const args = [job, box.path('in'), '-o', 'mr:/swollen', '--split-size', 100, '--reducers', 3]
  const { code, stderr } = await box.cli(['submit', ...args])
  expect(stderr).toContain('No peer can run')
  expect(stderr).toMatch(/ENOSPC.*The maps need about 40\d MiB of scratch space/)
  expect(code).toBe(1)

  const next = new Gated(box)
  next.openAll()
  await expectExact(box, next, await next.submit('out'))
  expect(box.peers.map(({ isRunning }) => isRunning)).toEqual([true, true, true])
})

it('an entry that outgrows the log on full disks is refused or waits for room, and every peer lives', async () => {
  const box = sandbox()
  const disks = ['a', 'b', 'c'].map((name) => smallDisk(box, name, '80m'))
  for (const disk of disks) await box.startPeer({ dir: join(disk, 'peer') })
  const client = await box.connect(box.peers.map(({ address }) => address))
  await box.settled(client)
  const master = await box.master(client)
  const standbys = box.peers.filter((peer) => peer !== master)
  const diskOf = (peer) => join(peer.dir, '..')
  // Long paths make a list of 12 MiB from few files.
  const deep = join('many', ...Array(14).fill('d'.repeat(250)))
  for (let file = 0; file < 1700; file++) box.write(join(deep, `${file}`), 'a\n')
  const output = `file://${box.path('large')}`
  // With less than a twentieth of a disk free, the store would refuse the code of the job first.
  const spareBytes = 4.5 * 2 ** 20
  const submitLarge = () => box.cli(['submit', 'sort', `file://${box.path(deep)}`, '-o', output, '--detach'])

  const gated = new Gated(box)
  const running = await gated.submit('out')
  gated.open('map', 6)
  await until('maps to finish', async () => (await client.job(running.id)).maps.done > 0)
  fill(diskOf(master), spareBytes)
  const refused = await submitLarge()
  expect(refused.stderr).toContain(`no space for 12 MiB of changes on the disk of ${master.dir}`)
  expect(refused.code).toBe(1)
  rmSync(join(diskOf(master), 'filler'))

  // One standby is full of others' files. The other is full of scratch, which no commit can now free.
  const [stuck, freed] = standbys
  const scratch = join(freed.dir, 'scratch', running.id, 'attempt')
  mkdirSync(scratch, { recursive: true })
  fill(scratch, spareBytes)
  fill(diskOf(stuck), spareBytes)
  const accepted = await submitLarge()
  expect(accepted).toMatchObject({ code: 0 })
  expect(freed.stderr).toContain('has room again')
  await until('the warning', () => stuck.stderr.includes(`No space is left on the disk of ${stuck.dir}`))
  expect(box.peers.map(({ isRunning }) => isRunning)).toEqual([true, true, true])
  await box.ok(['cancel', accepted.stdout.trim()])
  await stuck.kill('SIGTERM')
  expect(await stuck.ended).toMatchObject({ code: 0 })

  gated.openAll()
  await expectExact(box, gated, running)
})

it.runIf(HAS_LOOP_DISKS)(
  'a peer starts with not a block free for its folder or its home, after a stop or a kill',
  async () => {
    // Unlike tmpfs, ext4 needs a block for each new folder.
    const box = sandbox()
    const [image, disk] = [box.path('image'), box.path('disk')]
    mkdirSync(disk)
    execFileSync('mkfs.ext4', ['-q', '-m', '0', '-b', '4096', image, '32m'])
    execFileSync('mount', ['-o', 'loop', image, disk])
    onTestFinished(() => void execFileSync('umount', ['--lazy', disk]))
    box.home = join(disk, 'home')
    const dir = join(disk, 'peer')
    await box.startCluster(1, { dir })

    for (const signal of ['SIGTERM', 'SIGKILL']) {
      const before = box.peers.at(-1)
      await before.kill(signal)
      fill(disk, 0)
      expect(() => {
        for (;;) mkdtempSync(join(disk, 'filler-'))
      }).toThrow('ENOSPC')
      const peer = await box.startPeer({ dir })
      expect(peer.id).toBe(before.id)
      expect(peer.stderr).toContain(`--peer ${peer.address}`)
      await box.settled(await box.connect([peer.address]))
    }
    expect(await box.cli(['start', '--dir', dir])).toMatchObject({
      stderr: expect.stringContaining('Another peer runs'),
    })

    rmSync(join(disk, 'filler'))
    await until('the home to know the peer', () =>
      readdirSync(join(box.home, 'running')).some((name) => name.endsWith('.json')),
    )
    await box.ok(['fs', 'put', box.write('text', 'a'), 'mr:/text'])
  },
)

it('the log is written and compacted on a full disk, and is whole after a write that outgrows its room', async () => {
  const disk = smallDisk(sandbox(), 'disk', '16m')
  const { file, saved } = await LogFile.open(disk, console)
  const entry = (index, bytes) => ({ index, term: 1, kind: 'command', bytes: Buffer.alloc(bytes, index) })
  const append = (...entries) => file.write({ type: 'amend', hardState: {}, entries })
  fill(disk, 0)
  for (let index = 0; index < 20; index += 4) {
    const snapshot = { ...saved.snapshot, index, data: Buffer.alloc(2 ** 20, index) }
    await file.write({ type: 'replace', saved: { ...saved, snapshot, entries: [] }, setAside: false })
    expect(statfsSync(disk).bavail).toBe(0)
    for (const step of [1, 2, 3, 4]) await append(entry(index + step, 2 ** 20))
  }
  await expect(append(entry(21, 2 ** 23))).rejects.toThrow(NoRoomError)
  const snapshot = { ...saved.snapshot, index: 20, data: Buffer.alloc(2 ** 24) }
  const compaction = { type: 'replace', saved: { ...saved, snapshot, entries: [] }, setAside: false }
  await expect(file.write(compaction)).rejects.toThrow(NoRoomError)
  await append(entry(21, 1))
  await file.close()

  const reopened = await LogFile.open(disk, console)
  await reopened.file.close()
  expect(reopened.saved.hardState.id).toBe(saved.hardState.id)
  expect(reopened.saved.entries.map(({ index }) => index)).toEqual([17, 18, 19, 20, 21])
})

it('output that does not fit fails by name and leaves nothing, in place, fetched or with no cluster', async () => {
  const box = sandbox()
  const disk = smallDisk(box, 'disk', '1m')
  await box.startCluster(2)
  const input = box.write('text', TEXT)
  const output = join(disk, 'out')
  for (const [command, path, names] of [
    ['submit', `file://${output}`, /peer 127\.0\.0\.1:\d+/],
    ['submit', output, /ENOSPC/],
    ['run', output, /ENOSPC/],
  ]) {
    const { code, stderr } = await box.cli([command, 'sort', input, '-o', path])
    expect(code).toBe(1)
    expect(stderr).toMatch(names)
    expect(stderr).toContain(disk)
    expect(existsSync(output)).toBe(false)
    await expect.poll(() => readdirSync(disk)).toEqual([])
  }
})

it('input that one peer has not mounted is read by the others, and input that none has fails by name', async () => {
  const box = sandbox()
  const job = new Gated(box)
  const client = await box.startCluster(1)
  const hideInput = ['unshare', '--mount', 'sh', '-c', 'mount -t tmpfs tmpfs "$0" && exec "$@"', job.input]
  await box.startPeer({ prefix: hideInput })
  await box.settled(client)
  const folder = job.input
  job.input = `file://${folder}`
  const submit = await job.submit('out', ['--max-attempts', 1, '--no-backup-tasks'])
  await until('attempts to be lost', async () => (await client.job(submit.id)).maps.attempts > 2)
  job.openAll()
  await expectExact(box, job, submit)

  job.open('map', 0)
  const before = job.journal().length
  const doomed = await job.submit('never')
  await until('a map to start', () => job.journal().length > before)
  rmSync(join(folder, '09'))
  job.openAll()
  expect(await doomed.ended).toMatchObject({ code: 1, stderr: expect.stringContaining(`${folder}/09`) })
})

it.runIf(HAS_LOOP_DISKS)('a peer whose disk fails its syncs stops by name, and the job goes on', async () => {
  // A file system that promises more room than lies under it takes a write, and fails the sync.
  const box = sandbox()
  const backing = smallDisk(box, 'backing', '16m')
  const [image, disk] = [join(backing, 'image'), box.path('disk')]
  mkdirSync(disk)
  execFileSync('mkfs.ext4', ['-q', image, '64m'])
  execFileSync('mount', ['-o', 'loop', image, disk])
  onTestFinished(() => void execFileSync('umount', ['--lazy', disk]))
  const failing = await box.startPeer({ dir: join(disk, 'peer') })
  await box.startCluster(2)
  const job = new Gated(box)
  const submit = await job.submit('out')

  // The zeros that the log holds ahead have room under them, which has to be taken away too.
  execFileSync('fsfreeze', ['--freeze', disk])
  try {
    execFileSync('fallocate', ['--dig-holes', image])
    fill(backing, 0)
  } finally {
    execFileSync('fsfreeze', ['--unfreeze', disk])
  }
  job.openAll()
  const { code, stderr } = await failing.ended
  expect(code).toBe(1)
  expect(stderr).toContain(join(failing.dir, 'election.log'))
  await expectExact(box, job, submit)
})
