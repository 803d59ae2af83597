// A chain is a name and what follows it: properties and calls, as in `ctx.db.prepare(sql).run()`.

import type { AnyNode, CallExpression, NewExpression } from 'acorn'
import type { Keys } from '../outline.ts'
import { isCallee, isWritten, type Path, staticKeyOf } from './syntax.ts'

/** A name, `this` or `super`, and the keys that are taken from it. */
export interface Chain {
  root: AnyNode
  keys: Keys
}

/** What a link of a chain follows. esbuild calls an import as `(0, a.b)()`. */
function previousOf(node: AnyNode): AnyNode | undefined {
  switch (node.type) {
    case 'MemberExpression':
      return node.object
    case 'CallExpression':
    case 'NewExpression':
      return node.callee
    case 'TaggedTemplateExpression':
      return node.tag
    case 'ChainExpression':
      return node.expression
    case 'UnaryExpression':
      return node.operator === 'delete' ? node.argument : undefined
    case 'SequenceExpression':
      return node.expressions.length === 2 && node.expressions[0].type === 'Literal'
        ? node.expressions[1]
        : undefined
    default:
      return undefined
  }
}

/** Whether a chain goes on after this node. */
export function isContinued({ node, parent }: Path): boolean {
  return previousOf(parent.node) === node
}

/** Whether this is the largest part of its chain that can be put in parentheses. What is assigned to cannot. */
export function isWholeChain(path: Path): boolean {
  const isAssigned = (link: Path): boolean => !isContinued(link) && isWritten(link)
  return isContinued(path) ? isAssigned(path.parent) : !isAssigned(path)
}

/** The root of the chain that ends here, with the way back. */
export function rootOf(path: Path): Path {
  const previous = previousOf(path.node)
  return previous ? rootOf({ node: previous, parent: path }) : path
}

/** The static keys that follow a root, and the last link that has one. */
export function keysAfter(root: Path): { keys: string[]; last: Path } {
  const keys: string[] = []
  let last = root
  for (; isContinued(last) && last.parent.node.type === 'MemberExpression'; last = last.parent) {
    const key = staticKeyOf(last.parent.node)
    if (key === undefined) break
    keys.push(key)
  }
  return { keys, last }
}

/** The keys that are taken from this node's value, if all that is done with it is `const { a, b } = …`. */
export function keysDestructured({ node, parent }: Path): string[] | undefined {
  const user = parent.node
  if (user.type !== 'VariableDeclarator' || user.init !== node || user.id.type !== 'ObjectPattern')
    return undefined
  const keys = user.id.properties.map((each) =>
    each.type === 'Property' && !each.computed && each.key.type === 'Identifier' ? each.key.name : undefined,
  )
  return keys.every((key) => key !== undefined) && keys.length > 0 ? keys : undefined
}

export function isMethodCallee(path: Path): boolean {
  return path.node.type === 'MemberExpression' && isCallee(path)
}

/** The name of the method to which this node is an argument, if it is one. */
export function methodGiven({ node, parent }: Path): string | undefined {
  const call = parent.node
  if (call.type !== 'CallExpression' || call.callee === node) return undefined
  return call.callee.type === 'MemberExpression' ? staticKeyOf(call.callee) : undefined
}

/** The chains that may lead to what a call is made on or is given. The first is its callee's. */
export function chainsOfCall({ callee, arguments: given }: CallExpression | NewExpression): Chain[] {
  return [...chainsOf(callee, []), ...given.flatMap((each) => chainsOf(each, [null]))]
}

function chainsOf(node: AnyNode, keys: Keys): Chain[] {
  const anyOf = (nodes: (AnyNode | null)[]): Chain[] =>
    nodes.flatMap((each) => (each ? chainsOf(each, [null]) : []))
  switch (node.type) {
    case 'MemberExpression':
      return chainsOf(node.object, [staticKeyOf(node) ?? null, ...keys])
    case 'CallExpression':
      // Its result may be anything that it can reach.
      return [...chainsOf(node.callee, [null, ...keys]), ...anyOf(node.arguments)]
    case 'ObjectExpression':
      return anyOf(node.properties.map((each) => (each.type === 'Property' ? each.value : each)))
    case 'ArrayExpression':
      return anyOf(node.elements)
    case 'SpreadElement':
    case 'AwaitExpression':
      return chainsOf(node.argument, keys)
    case 'LogicalExpression':
      return [...chainsOf(node.left, keys), ...chainsOf(node.right, keys)]
    case 'ConditionalExpression':
      return [...chainsOf(node.consequent, keys), ...chainsOf(node.alternate, keys)]
    default: {
      const previous = previousOf(node)
      return previous ? chainsOf(previous, keys) : [{ root: node, keys }]
    }
  }
}
