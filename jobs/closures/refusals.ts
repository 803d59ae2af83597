// What is said of a value that cannot travel, and whether it is said at once or only if a task uses the value.

import { types } from 'node:util'
import { Refusal } from '../engine/faults.ts'
import { describeTrail, isVariable, labelsOf, type Trail } from './edges.ts'
import type { Contents } from './heap.ts'
import type { Script } from './script.ts'

const AT_TOP_LEVEL = 'at the top level of the module, where each task does it anew'

function subjectOf(trail: Trail, script: Script): string {
  const { name, line } = describeTrail(trail, script)
  return line ? `The variable ${name} (${line})` : `The step's ${name}`
}

function typeOf(value: object, { prototype }: Contents): string {
  if (types.isProxy(value)) return 'a Proxy'
  if (typeof value === 'function') return 'a function that Node made or that was compiled from text'
  if (types.isGeneratorObject(value)) return 'a generator in progress'
  for (let link = prototype; link && !types.isProxy(link); link = Object.getPrototypeOf(link)) {
    const own = (key: PropertyKey) => Object.getOwnPropertyDescriptor(link, key)?.value
    const name = own('constructor')?.name ?? own(Symbol.toStringTag)
    if (name) return `${/^[AEIOU]/.test(name) ? 'an' : 'a'} ${name}`
  }
  return 'an object with hidden state'
}

export function cannotTravel(value: object, contents: Contents, trail: Trail, script: Script): string {
  const site = contents.closure?.site
  if (site) {
    const what = site.form === 'class' ? 'class' : 'function'
    return `The ${what} at ${script.lineOf(site.start)} ${site.obstacle}, so it cannot be sent to the tasks; write it without that`
  }
  return (
    `${subjectOf(trail, script)} is ${typeOf(value, contents)}, which cannot be sent to the tasks; make it at the ` +
    'top level of the module, or inside the function that uses it'
  )
}

/** Whether a step's own function names the value outright. A property may well be one that no task reads. */
export function isSurelyUsed(value: object, trail: Trail): boolean {
  const labels = labelsOf(trail)
  const first = labels.findIndex(isVariable)
  if (first < 0) return typeof value === 'function' || typeof trail.label !== 'string'
  return labels.slice(first).every((label) => isVariable(label) && label.author === 'job')
}

export function packageStateRefusal(trail: Trail, script: Script, reason: string): Refusal {
  return new Refusal(
    `${subjectOf(trail, script)} is a package's state that has changed since it loaded, and ${reason}; ` +
      `change it ${AT_TOP_LEVEL}, or only inside the functions that tasks run`,
  )
}

export function callbackRefusal(variable: string, line: string): Refusal {
  return new Refusal(
    `The variable ${variable} has been set since the module loaded, and the function at ${line} would not see that: it ` +
      `is held by a top-level value that cannot be sent to the tasks; set the variable ${AT_TOP_LEVEL}`,
  )
}

export function callRefusal(trail: Trail, script: Script, position: number): Refusal {
  return new Refusal(
    `${subjectOf(trail, script)} was changed by the call at ${script.lineOf(position)}, and the tasks would not see that: ` +
      `it cannot be sent, so each makes its own; make the call ${AT_TOP_LEVEL}, or inside the function that uses it`,
  )
}

export function unbundledCallRefusal(script: Script, position: number): Refusal {
  return new Refusal(
    `The call at ${script.lineOf(position)} may have changed a package that the tasks use, and they would not see that: it ` +
      `travels as it is installed, so each loads its own; make the call ${AT_TOP_LEVEL}. If it changes nothing that they need, begin its statement with void`,
  )
}

export function patchRefusal(name: string): Refusal {
  return new Refusal(
    `The pipeline's function set ${name}, and a built-in cannot be sent to the tasks; set it ${AT_TOP_LEVEL}`,
  )
}
