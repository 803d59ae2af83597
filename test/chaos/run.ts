// npm run chaos -- [--faults COUNT] [--seed SEED] [--disks]
import { mkdtempSync, writeFileSync } from 'node:fs'
import { constants, tmpdir } from 'node:os'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { chaos } from './chaos.ts'

const { values } = parseArgs({
  options: {
    faults: { type: 'string', default: '200' },
    disks: { type: 'boolean', default: false },
    seed: { type: 'string', default: String(Date.now() % 1_000_000) },
  },
})
if (!/^[1-9]\d*$/.test(values.faults)) {
  console.error(`--faults takes a count, such as 200, and not ${values.faults}`)
  process.exit(2)
}
if (values.disks && process.getuid() !== 0) {
  console.error('--disks mounts a disk for each peer, so run it as root')
  process.exit(2)
}
// Death by a signal would skip the handler that kills the peers and unmounts their disks.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'])
  process.on(signal, () => process.exit(128 + constants.signals[signal]))

const log = (line) => console.log(`${new Date().toISOString().slice(11, 23)} ${line}`)

async function keepEvidence({ box, client }) {
  const dir = mkdtempSync(join(tmpdir(), 'mrpeer-chaos-'))
  for (const [index, { id, stderr }] of box.peers.entries())
    writeFileSync(join(dir, `${index}-${id}.log`), stderr)
  const state = await Promise.allSettled([client?.status(), client?.jobs()])
  writeFileSync(join(dir, 'state.json'), JSON.stringify(state, null, 2))
  log(`Seed ${values.seed} failed. The peers' logs are in ${dir}`)
}

log(`Seed ${values.seed}`)
const tally = await chaos({
  faults: Number(values.faults),
  seed: values.seed,
  hasDisks: values.disks,
  log,
  onFailure: keepEvidence,
})
log(
  `Passed: ${tally.faults} faults, ${tally.jobs} jobs, ${tally.pipelines} pipelines, ${tally.queries} queries, ${tally.watchedChanges} changes shown by a watch, which reused up to ${tally.mostTasksReused} tasks, ${tally.fileOperations} file operations, ${tally.refusals} refusals for lack of room`,
)
