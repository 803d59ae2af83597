// What is said of a value that cannot travel, and whether it is said at once or only if a task uses the value.

import { types } from 'node:util'
import { Refusal } from '../engine/faults.ts'
import { describeTrail, isVariable, labelsOf, ownSiteOn, type Trail } from './edges.ts'
import type { Contents } from './heap.ts'
import { NAME, type Script } from './script.ts'

/** Where the job's code read a variable, and the keys that lead from that to a value. */
export interface Use {
  position: number
  keys: string[]
}

const AT_TOP_LEVEL = 'at the top level of the module, where each task does it anew'
const ONLY_THE_RESULT = 'If you need only a result, take it with await p.once(() => …)'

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

export function hiddenUseRefusal(use: Use, trail: Trail, script: Script): Refusal {
  const site = ownSiteOn(trail)
  const user = site ? `the function at ${script.lineOf(site.start)}` : 'a step'
  return new Refusal(
    `The pipeline's function uses ${nameOf(use, script)} at ${script.lineOf(use.position)}, and ${user} uses it or a value ` +
      'that may share its state. That state is hidden and each task has its own, so the tasks would not see a change to it. ' +
      `Use it ${AT_TOP_LEVEL}, or only inside the functions that tasks run. ${ONLY_THE_RESULT}`,
  )
}

/** The bundler numbers variables that share a name, and writes an import as a property of its module. */
function nameOf({ position, keys }: Use, script: Script): string {
  const written = script.nameAt(position)
  const bundled = NAME.exec(script.source.slice(position))?.[0] ?? ''
  const isImport = bundled.replace(/\d+$/, '') !== written.replace(/\d+$/, '')
  return [written, ...keys.slice(isImport ? 1 : 0)].join('.')
}

export function firstUseRefusal(trail: Trail, script: Script): Refusal {
  return new Refusal(
    `${subjectOf(trail, script)} is made on first use, and the pipeline's function has changed it or may have. Each task makes ` +
      'its own, and would not see that; make the change where the value is made, or inside the function that uses it. ' +
      ONLY_THE_RESULT,
  )
}

export function patchRefusal(name: string): Refusal {
  return new Refusal(
    `The pipeline's function set ${name}, and a built-in cannot be sent to the tasks; set it ${AT_TOP_LEVEL}`,
  )
}
