import { idOf, JOB, Rig } from './rig.ts'

/** A rig with one pipeline on it. A test says what its planner asks for, and names the steps as it likes. */
export class PipelineRig extends Rig {
  constructor(peers, slots, keepBytes) {
    super(peers, slots, keepBytes)
    this.owner = this.submit({ awaitsSteps: true, isPipeline: true }).owner
  }

  get planner() {
    return this.running.find(({ job, name }) => job === JOB && name === 'planning')
  }

  /** The steps whose results the present planner has had. */
  get heard() {
    return this.planner.heard.map(([step]) => step)
  }

  /** Of the attempts that run, but for planners. */
  get names() {
    return this.running.flatMap(({ name }) => (name === 'planning' ? [] : name)).sort()
  }

  /** Each map of a step reads its own part of the step `from`. */
  ask(...steps) {
    this.askAs(this.planner, ...steps)
  }

  askAs(planner, ...steps) {
    for (const { id, from, maps = 1, reducers = 0, bytes = 1, ...changes } of steps) {
      const plan = {
        id,
        label: { name: id, source: 'job.ts:1' },
        operators: new Uint8Array(),
        splits: Array(maps).fill({ pieces: [] }),
        reads: from ? Array.from({ length: maps }, (_, part) => [{ step: from, part }]) : [],
        broadcasts: [],
        reducers,
        boundaries: [],
        values: [],
        ...changes,
      }
      const request = planner.work.knownSteps.includes(id) ? { id, bytes: 0 } : { id, plan, bytes }
      this.workers.get(planner.peer).handle({ type: 'request', attempt: planner.id, request })
    }
    this.settle()
  }

  /** Ends the planner, which has used the steps that it has heard of. */
  return(used = this.heard) {
    this.end(this.planner, { status: 'planned', steps: [], used, returned: '1' })
  }

  /** Gives the peer that has the part. A checkpoint goes to a block of that name. */
  keep(name, { digest = 'same', block = 'checkpoint', copies = [] } = {}) {
    const attempt = typeof name === 'string' ? this.attempt(name) : name
    const checkpoint = attempt.work.isCheckpoint ? this.fileIn(block) : undefined
    const holders = [attempt.peer, ...copies].map(idOf)
    this.finish(attempt, {
      files: [],
      output: { bytes: 1, digest, makeMs: this.makeMs, holders, checkpoint },
    })
    return attempt.peer
  }

  write(name, block) {
    this.finish(name, { files: [{ name: block, stored: this.fileIn(block) }] })
  }

  /** Runs the steps s1, s2 and so on, each of which reads the one before. Gives the peer that has the last part. */
  chain(length) {
    let peer = ''
    for (let step = 1; step <= length; step++) {
      this.ask({ id: `s${step}`, from: step > 1 && `s${step - 1}` })
      peer = this.keep(`step ${step} map 0`)
    }
    return peer
  }

  /** Submits pipelines until one finds no place for its planner, and cancels that one. Gives the planners, which all wait. */
  fillWithPlanners(changes = {}) {
    for (;;) {
      const planners = this.attempts('planning')
      for (const planner of planners)
        if (planner.heard.length === 0) this.askAs(planner, { id: 'empty', maps: 0 })
      const id = `${this.state.table.ids().length}`.padStart(10, 'f')
      this.submit({ id, awaitsSteps: true, isPipeline: true, ...changes })
      this.pass(600)
      if (this.attempts('planning').length > planners.length) continue
      this.commit(id, { type: 'cancelled' })
      this.settle()
      return planners
    }
  }

  fileIn(block) {
    return { size: 1, extents: [{ block: `${this.owner}-${block}`, offset: 0, length: 1 }] }
  }

  loseBlock(block) {
    this.lostBlocks.add(`${this.owner}-${block}`)
  }

  /** Has the attempt say that it cannot fetch its parts. */
  failToFetch(name) {
    const attempt = this.attempt(name)
    this.update(attempt, { unfetchable: attempt.work.parts.map(({ held }) => held) })
  }

  /** Ends the planner through no fault of the job, and waits for the next. */
  losePlanner() {
    this.end(this.planner, { status: 'lost', reason: 'its process was killed' })
    while (!this.planner && this.job()) this.pass(100)
  }

  get output() {
    return this.state.namespace.files(`/out-${JOB}`).value.map(([name]) => name)
  }
}
