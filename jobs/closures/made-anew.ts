// A top-level value that cannot be copied, such as a pool, is made anew by the task's own modules. That twin knows
// nothing of what happened in the planner, so these are sent after it: the properties that the job's code has set,
// the listeners that it has added, and copies of its callbacks and data within the value, which see the step's variables.
// So is whatever else has changed inside it, where twin-state.ts allows.

import { types } from 'node:util'
import { describeTrail, type Trail } from './edges.ts'
import type { Property } from './heap.ts'
import type { LoadedJob } from './loaded-job.ts'
import { callbackRefusal, callRefusal } from './refusals.ts'
import type { Change } from './wire.ts'

export interface Amendment extends Change, Trail {
  holder: object
}

export interface Amendments {
  /** What the job's code has given the value. */
  given: Amendment[]
  /** What else has changed inside it. */
  changed: Amendment[]
  /** The objects inside it that those changes are made to, or may refer to. */
  parts: Iterable<object>
}

/** Follows the links as they were when the modules had loaded, since those are the links that a task's twin has. */
export function amendmentsOf(job: LoadedJob, root: object, trail: Trail): Amendments {
  const { baseline, calls, twinStates } = job
  const amendments: Amendment[] = []
  const reached = new Map([[root, trail]])
  for (const [holder, parent] of reached) {
    const assigned = assignmentsTo(job, holder, parent)
    const replaced = baseline
      .ownPropertiesOf(holder)
      .filter(({ key }) => !assigned.some(({ label }) => label === key))
      .filter((property) => isReplaceable(job, property))
    amendments.push(...assigned)
    for (const property of replaced)
      amendments.push({ parent, label: property.key, holder, action: 'define', property })
    checkVariables(job, holder, parent)
    for (const [label, child] of baseline.linksOf(holder)) {
      const isSent = typeof child === 'function' && replaced.some((each) => partsOf(each).includes(child))
      if (!isSent && !reached.has(child) && !baseline.packaged(child)) reached.set(child, { parent, label })
    }
  }
  const sent = twinStates.sentParts([...reached.keys()])
  const changed: Amendment[] = []
  for (const [holder, parent] of reached) {
    const before = sent.get(holder)
    const call = calls.changeTo(holder)
    if (!before && call !== undefined) throw callRefusal(parent, job.script, call)
    for (const change of before ? twinStates.changesTo(holder, before) : []) {
      const isProperty = change.action === 'define' || change.action === 'delete'
      changed.push({ ...change, parent, label: isProperty ? change.property.key : undefined, holder })
    }
  }
  // Last, because replacing a callback may overwrite the emitter's list of listeners.
  const listeners = [...reached].flatMap(([holder, parent]) =>
    listenersAddedTo(job, holder, parent, sent.has(holder)),
  )
  return { given: [...amendments, ...listeners], changed, parts: changed.length > 0 ? sent.keys() : [] }
}

export function partsOf({ value, get, set }: Property): unknown[] {
  return [value, get, set]
}

function assignmentsTo(job: LoadedJob, holder: object, parent: Trail): Amendment[] {
  return Array.from(job.assignments.madeTo(holder), ([key, assignment]): Amendment => {
    const place = { parent, label: key, holder }
    const current = types.isProxy(holder) ? undefined : Reflect.getOwnPropertyDescriptor(holder, key)
    if (current && 'value' in current) return { ...place, action: 'define', property: { ...current, key } }
    if (assignment.deleted) return { ...place, action: 'delete', property: { key, value: undefined } }
    return { ...place, action: 'set', property: { key, value: assignment.value } }
  })
}

/** A package's own listeners are part of its state, and are sent only with the rest of that. */
function listenersAddedTo(
  { baseline, heap }: LoadedJob,
  holder: object,
  parent: Trail,
  isSent: boolean,
): Amendment[] {
  const original = [...baseline.listenersOf(holder)]
  return heap.listenersOf(holder).flatMap(({ event, callback, method }) => {
    if (!isSent && heap.authorOf(callback) !== 'job') return []
    const at = original.findIndex((each) => each.event === event && each.callback === callback)
    if (at < 0)
      return { parent, label: event, holder, action: method, property: { key: event, value: callback } }
    original.splice(at, 1)
    return []
  })
}

/** A class stays, since the twin is an instance of the task's own. So does what a package keeps its state in. */
function isReplaceable(job: LoadedJob, property: Property): boolean {
  const { baseline, heap } = job
  if (property.key === 'constructor' || !property.configurable) return false
  return partsOf(property).some((part) => {
    if (!baseline.isOwn(part)) return false
    const contents = heap.contentsOf(part as object)
    return contents.kind !== 'opaque' && !baseline.isPackageMade(contents)
  })
}

/** A callback that no copy can replace, as when a package's closure holds it, would read the task's own variables. */
function checkVariables(job: LoadedJob, callback: object, parent: Trail): void {
  const { baseline, heap, script } = job
  const closure = heap.recorder.closures.get(callback)
  if (closure?.site.author !== 'job') return
  for (const { variable: id, sets } of closure.site.captures) {
    const before = baseline.variableOf(callback, id)
    // A variable that the callback sets for itself, such as a count of its calls, starts afresh with it.
    if (!before || sets || Object.is(before.value, heap.read(heap.recorder.accessorOf(closure, id), id)))
      continue
    const variable = describeTrail({ parent, label: script.outline.variables[id] }, script)
    throw callbackRefusal(variable.name, script.lineOf(closure.site.start))
  }
}
