// Makes the outline of a pipeline's script. Only this folder needs the parser, and only the bundler loads it.

import { type ArrowFunctionExpression, type Comment, type ExpressionStatement, parse } from 'acorn'
import { analyze } from 'eslint-scope'
import { type Author, applyEdits, type Outline } from '../outline.ts'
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

/** `authors` has the name of each module, as esbuild writes it in a comment above the module's code. One is `apiName`. */
export function analyse(script: string, authors: Map<string, Author>, apiName?: string): Analysed {
  const comments: Comment[] = []
  const program = parse(script, { ecmaVersion: 'latest', ranges: true, onComment: comments })
  const modules: Outline['modules'] = []
  for (const { start, value } of comments) {
    const author = authors.get(value.slice(1))
    if (author) modules.push([start, author])
  }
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
  if (repairs.length > 0) return analyse(applyEdits(script, 0, script.length, repairs), authors, apiName)
  const { variables, sites } = found
  const instrumentation = instrument(wrapper, script, found)
  const api = comments.find(({ value }) => value.slice(1) === apiName)
  const setup = findSetup(wrapper, scopes, modules, api?.start ?? Infinity)
  return { script, outline: { variables, sites, instrumentation, modules, setup } }
}
