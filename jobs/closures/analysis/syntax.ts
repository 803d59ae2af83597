// Questions about the syntax tree that need no knowledge of scopes.

import type { AnyNode, Identifier, MemberExpression } from 'acorn'

/** A node with the way back to the root. */
export interface Path<T extends AnyNode = AnyNode> {
  node: T
  parent: Path
}

export function childrenOf(path: Path): Path[] {
  const children: Path[] = []
  for (const field of Object.values(path.node)) {
    for (const node of Array.isArray(field) ? field : [field]) {
      if (typeof node?.type === 'string') children.push({ node, parent: path })
    }
  }
  return children
}

/** The `b` of `a.b` or of `a['b']`. */
export function staticKeyOf({ computed, property }: MemberExpression): string | undefined {
  if (!computed) return (property as Identifier).name
  return property.type === 'Literal' && typeof property.value === 'string' ? property.value : undefined
}

/** The key, if this node is the object of a member expression that has a static one. */
export function keyTakenFrom({ node, parent }: Path): string | undefined {
  const member = parent.node
  return member.type === 'MemberExpression' && member.object === node ? staticKeyOf(member) : undefined
}

export function isCallee({ node, parent }: Path): boolean {
  const user = parent.node
  if (user.type === 'ChainExpression') return isCallee(parent)
  if (user.type === 'TaggedTemplateExpression') return user.tag === node
  return user.type === 'CallExpression' && user.callee === node
}

/** Whether a member expression only gives its value: it is not called as a method, assigned or deleted. */
export function isPlainRead(path: Path): boolean {
  return !isWritten(path) && !isCallee(path)
}

/** Whether a member expression is assigned or deleted. */
export function isWritten(path: Path): boolean {
  const user = path.parent.node
  switch (user.type) {
    case 'ChainExpression':
      return isWritten(path.parent)
    case 'AssignmentExpression':
    case 'AssignmentPattern':
    case 'ForInStatement':
    case 'ForOfStatement':
      return user.left === path.node
    case 'UpdateExpression':
    case 'ArrayPattern':
    case 'RestElement':
      return true
    case 'UnaryExpression':
      return user.operator === 'delete'
    case 'Property':
      return path.parent.parent.node.type === 'ObjectPattern' && user.value === path.node
    default:
      return false
  }
}

/** Whether an identifier is both the key and the value, as in `{ a }` and `{ a = 1 } = b`. */
export function isShorthand({ node, parent }: Path): boolean {
  const hasDefault = parent.node.type === 'AssignmentPattern' && parent.node.left === node
  const property = hasDefault ? parent.parent.node : parent.node
  return property.type === 'Property' && property.shorthand
}

/** Whether a function is written as a method, a getter, a setter or a constructor. */
export function isMethod({ node, parent }: Path): boolean {
  const member = parent.node
  if (member.type === 'MethodDefinition') return member.value === node
  return member.type === 'Property' && member.value === node && (member.method || member.kind !== 'init')
}

/** The name that an anonymous function takes from where it stands. */
export function inferredNameOf({ node, parent }: Path): string | undefined {
  const user = parent.node
  const nameOf = (target: AnyNode): string | undefined =>
    target.type === 'Identifier' ? target.name : undefined
  if (user.type === 'VariableDeclarator') return nameOf(user.id)
  if (user.type === 'AssignmentExpression' || user.type === 'AssignmentPattern') return nameOf(user.left)
  if ((user.type !== 'Property' && user.type !== 'PropertyDefinition') || user.value !== node)
    return undefined
  if (user.key.type === 'Literal') return String(user.key.value)
  return user.computed ? undefined : nameOf(user.key)
}

/** Whether a `?.` may cut the evaluation of this node short. */
export function isOptional(node: AnyNode): boolean {
  if (node.type === 'MemberExpression') return node.optional || isOptional(node.object)
  return node.type === 'CallExpression' && (node.optional || isOptional(node.callee))
}

/** Whether an expression is a name or a chain of names, such as `Symbol.iterator`, and so can be read again. */
export function isDottedName(node: AnyNode): boolean {
  if (node.type === 'MemberExpression') return !node.computed && isDottedName(node.object)
  return node.type === 'Identifier' || node.type === 'Literal'
}
