// A pipeline must see inside a package to send its tasks what has changed there, and it sees only what is bundled. So
// plain JavaScript is bundled even if its package travels, and is told where in the tree it lies.

import type { Program } from 'acorn'
import { isShorthand } from '../closures/analysis/syntax.ts'
import { parseModule, scopesOf, waysToFolder } from './reach.ts'

/** It has a name of its own, since esbuild bundles only the calls of a `require` that the module has not declared. */
const OWN_REQUIRE = '__requireInPlace'
const NODE_VARIABLES = ['require', 'module', '__filename', '__dirname']

/** The module as it is to be bundled, with its lines where they were. Gives nothing if only Node can load it. */
export function inPlace(source: string, place: string): string | undefined {
  const program = parseModule(source)
  if (!program || program.sourceType === 'module') return undefined
  const { declared, free } = scopesOf(program)
  if (NODE_VARIABLES.some((name) => declared.has(name))) return undefined
  if (free.some(({ name }) => name === 'WebAssembly')) return undefined

  const variables = `{ require: ${OWN_REQUIRE}, filename: __filename, path: __dirname }`
  const start = endOfDirectives(program)
  const edits: [start: number, end: number, text: string][] = [
    [start, start, `;var ${variables} = require.installed.enter(${JSON.stringify(place)}, module);`],
  ]
  for (const path of waysToFolder(program)) {
    const { node } = path
    if (node.type !== 'Identifier' || node.name === 'eval') return undefined
    if (node.name === 'require')
      edits.push([node.start, node.end, isShorthand(path) ? `require: ${OWN_REQUIRE}` : OWN_REQUIRE])
  }
  edits.sort(([a], [b]) => a - b)
  const pieces = edits.map(([from, , text], at) => source.slice(edits[at - 1]?.[1] ?? 0, from) + text)
  return pieces.join('') + source.slice(edits[edits.length - 1][1])
}

/** 'use strict' counts only where nothing comes before it. */
function endOfDirectives({ body }: Program): number {
  const first = body.find((statement) => !('directive' in statement))
  return first?.start ?? body.at(-1)?.end ?? 0
}
