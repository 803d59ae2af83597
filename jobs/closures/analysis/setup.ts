// Finds a pipeline's setup: the code that can affect a task other than through the functions and values which its step
// carries. An incremental job runs every task again when this changes, so it leaves out as much as it soundly can:
// the pipeline's own function, and those of the job's top-level declarations that do nothing and that no setup names.

import type { AnyNode, ArrowFunctionExpression, BlockStatement, Node } from 'acorn'
import type { Scope, ScopeManager } from 'eslint-scope'
import { authorAt, type Outline } from '../outline.ts'
import { childrenOf, type Path } from './syntax.ts'

const PLAIN_CONSTRUCTORS = ['Map', 'Set', 'RegExp']
/** A node of these types does nothing but make a value of its children's. */
const PLAIN_NODES = [
  'VariableDeclaration',
  'VariableDeclarator',
  'Identifier',
  'Literal',
  'TemplateLiteral',
  'TemplateElement',
  'ArrayExpression',
  'ObjectExpression',
  'Property',
  'UnaryExpression',
  'BinaryExpression',
]
const FUNCTIONS = ['FunctionDeclaration', 'FunctionExpression', 'ArrowFunctionExpression']

/** The stretch that a position lies in. */
export function stretchAt(setup: Outline['setup'], position: number): Outline['setup'][number] | undefined {
  let [low, high] = [0, setup.length]
  while (low < high) {
    const middle = (low + high) >> 1
    if (setup[middle][1] <= position) low = middle + 1
    else high = middle
  }
  return setup[low]?.[0] <= position ? setup[low] : undefined
}

export function findSetup(
  wrapper: Path<ArrowFunctionExpression>,
  scopes: ScopeManager,
  modules: Outline['modules'],
  isInApi: (position: number) => boolean,
): Outline['setup'] {
  const top = scopes.scopes.find(({ block }) => (block as object) === wrapper.node) as Scope
  // Which parts of mrpeer's own API a bundle has depends on which it uses. Their code goes with mrpeer's version.
  const statements = (wrapper.node.body as BlockStatement).body.filter(({ start }) => !isInApi(start))
  /** For each use of a top-level variable, where the variable is declared. */
  const declarations = new Map<object, number[]>()
  for (const { references, identifiers } of top.variables) {
    const positions = identifiers.map((identifier) => (identifier as object as Node).start)
    for (const { identifier } of references) declarations.set(identifier, positions)
  }

  /** esbuild adds a number to a name that two modules have. */
  function callsApi(node: AnyNode, name: string): boolean {
    if (node.type !== 'CallExpression' || node.callee.type !== 'Identifier') return false
    const [position] = declarations.get(node.callee) ?? []
    return node.callee.name.replace(/\d+$/, '') === name && isInApi(position)
  }

  function isInert(path: Path): boolean {
    const { node } = path
    if (FUNCTIONS.includes(node.type)) return true
    if (node.type === 'UnaryExpression' && node.operator === 'delete') return false
    const isPlainNew =
      node.type === 'NewExpression' &&
      node.callee.type === 'Identifier' &&
      PLAIN_CONSTRUCTORS.includes(node.callee.name) &&
      !declarations.has(node.callee)
    const isPlain = PLAIN_NODES.includes(node.type) || isPlainNew || callsApi(node, 'defineJob')
    return isPlain && childrenOf(path).every(isInert)
  }

  const isOwn = ({ start }: Node): boolean => authorAt(modules, start) === 'job'
  const setup = new Set(statements.filter((node) => !isOwn(node) || !isInert({ node, parent: wrapper })))
  const own = statements.filter(isOwn)
  const stretches: Outline['setup'] = []
  // The set grows as it is walked.
  for (const statement of setup) {
    const skipped: Node[] = []
    const paths: Path[] = [{ node: statement, parent: wrapper }]
    for (const path of paths) {
      const children = childrenOf(path)
      if (callsApi(path.node, 'definePipeline') && children.every(isInert)) skipped.push(path.node)
      else for (const child of children) paths.push(child)
      for (const position of declarations.get(path.node) ?? []) {
        const declaration = own.find(({ start, end }) => start <= position && position < end)
        if (declaration) setup.add(declaration)
      }
    }
    let start = statement.start
    for (const call of skipped.sort((a, b) => a.start - b.start)) {
      stretches.push([start, call.start])
      start = call.end
    }
    stretches.push([start, statement.end])
  }
  return stretches.sort(([a], [b]) => a - b)
}
