// Makes the outline of a pipeline's script. Only this folder needs the parser, and only the bundler loads it.

import { type ArrowFunctionExpression, type Comment, type ExpressionStatement, parse } from 'acorn'
import { analyze } from 'eslint-scope'
import { type Author, applyEdits, type Outline } from '../outline.ts'
import { findGroups, type Stub } from './groups.ts'
import { instrument } from './instrument.ts'
import { redeclareInLoops } from './loop-classes.ts'
import { findSetup } from './setup.ts'
import { Sites } from './sites.ts'
import type { Path } from './syntax.ts'

export interface Analysed {
  /** The script that the outline describes, which may differ a little from the one that was given. */
  script: string
  outline: Outline
}

/** What the bundler knows of a module. */
export interface ModuleFacts {
  author: Author
  isApi: boolean
  /** What it has Node load, if it is a stub. */
  packages?: Stub['packages']
}

/** `facts` has the name of each module, as esbuild writes it in a comment above the module's code. */
export function analyse(script: string, facts: Map<string, ModuleFacts>): Analysed {
  const comments: Comment[] = []
  const program = parse(script, { ecmaVersion: 'latest', ranges: true, onComment: comments })
  const headers = comments.filter(({ value }) => facts.has(value.slice(1)))
  const stretches = headers.map(({ start, value }, at) => ({
    ...(facts.get(value.slice(1)) as ModuleFacts),
    start,
    end: headers[at + 1]?.start ?? script.length,
  }))
  const modules: Outline['modules'] = stretches.map(({ start, author }) => [start, author])
  // Optimistic, because a function that calls eval is refused, and those around it need not be.
  const scopes = analyze(program as Parameters<typeof analyze>[0], {
    ecmaVersion: 2022,
    optimistic: true,
    ignoreEval: true,
  })
  const wrapper = {
    node: (program.body[0] as ExpressionStatement).expression,
  } as Path<ArrowFunctionExpression>
  const found = new Sites(wrapper, scopes, modules)
  const repairs = redeclareInLoops(wrapper, scopes, found.privateVariables)
  if (repairs.length > 0) return analyse(applyEdits(script, 0, script.length, repairs), facts)
  const { variables, sites } = found
  const apis = stretches.filter(({ isApi }) => isApi)
  const isInApi = (position: number): boolean =>
    apis.some(({ start, end }) => start <= position && position < end)
  const setup = findSetup(wrapper, scopes, modules, isInApi)
  const stubs = stretches.flatMap(({ start, end, packages }) => (packages ? { start, end, packages } : []))
  const groups = findGroups(found, scopes, setup, stubs, isInApi)
  const hasPackages =
    groups.unbundled.length > 0 || stretches.some(({ author, isApi }) => author === 'package' && !isApi)
  const instrumentation = instrument(wrapper, script, found, { setup, hasPackages })
  return { script, outline: { variables, sites, instrumentation, modules, setup, groups } }
}
