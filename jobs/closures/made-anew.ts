// A top-level value that cannot be copied, such as a pool, is made anew by the task's own modules. That twin knows
// nothing of what happened in the planner, so two things are sent after it: the properties that the job's code
// has set, and copies of the job's callbacks and data within it, which see the same variables as the step does.

import { types } from 'node:util'
import { describeTrail, type Trail } from './edges.ts'
import type { Property } from './heap.ts'
import type { LoadedJob } from './loaded-job.ts'
import { callbackRefusal } from './refusals.ts'

/** One change to a twin. `define` gives it the property as it is, and `set` goes through its setter. */
export interface Amendment extends Trail {
  holder: object
  action: (typeof ACTIONS)[number]
  property: Property
}

export const ACTIONS = ['define', 'set', 'delete'] as const

/** Follows the links as they were when the modules had loaded, since those are the links that a task's twin has. */
export function amendmentsOf(job: LoadedJob, root: object, trail: Trail): Amendment[] {
  const { baseline } = job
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
  return amendments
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
