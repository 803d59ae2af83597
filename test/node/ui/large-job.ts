import { History } from '../../../scheduler/history/history.ts'

export const JOB = '0123456789'

/** A history beside a table of one running job, in which every completion wins. */
export function recorder() {
  const tasks = { map: [], reduce: [] }
  const running = new Set([JOB])
  const history = new History({
    job: (id) => (running.has(id) ? { steps: [{ tasks }] } : undefined),
    running: () => running,
    hasEnded: (id) => !running.has(id),
  })
  const note = (atMs, event, effects = {}) => history.note({ job: JOB, atMs, ...event }, effects)
  const span = (phase, index, peer, startMs, endMs) => {
    const attempt = `${JOB}-${phase}-${index}-1.${index}`
    return {
      attempt,
      job: JOB,
      task: { step: 1, phase, index },
      peer,
      kind: 'first',
      startMs,
      endMs,
    }
  }
  function complete(phase, index, peer, startMs, endMs, bytes = 1000) {
    const ran = span(phase, index, peer, startMs, endMs)
    const names = phase === 'map' ? ['map.bytes.in'] : ['shuffle.bytes', 'output.bytes']
    const counters = names.map((name) => [`mrpeer.${name}`, bytes])
    const winner = {
      attempt: ran.attempt,
      counters,
      inputBytes: bytes,
      runMs: endMs - startMs,
    }
    tasks[phase][index] = { winner }
    note(endMs, {
      type: 'completed',
      task: ran.task,
      winner,
      timings: { term: 1, begun: [], ended: [ran] },
    })
  }
  return { history, running, note, span, complete }
}

/** 99,000 maps and 1,000 reduces, of which reduce 700 is nine times the size of the rest. */
export function largeJob(peers, startMs = 0) {
  const { history, note, complete } = recorder()
  note(startMs, { type: 'submitted' })
  let atMs = startMs
  for (const [phase, count, runMs] of [
    ['map', 99_000, 40],
    ['reduce', 1000, 1500],
  ]) {
    for (let index = 0; index < count; index++) {
      const bytes = phase === 'reduce' && index === 700 ? 9e6 : 1e6
      complete(phase, index, peers[index % peers.length], atMs, atMs + runMs, bytes)
      if (index % peers.length === peers.length - 1) atMs += runMs
    }
  }
  return { story: history.story(JOB, [], 1000), endMs: atMs }
}
