// esbuild keeps the private members of a class in variables, which it declares once for the whole function. Each round
// of a loop would overwrite those of the round before, so they are declared again inside the loop's body.

import type { AnyNode, Node, VariableDeclaration } from 'acorn'
import type { Variable as Binding, ScopeManager } from 'eslint-scope'
import type { Edit } from '../outline.ts'
import { childrenOf, type Path } from './syntax.ts'

const LOOPS = ['ForStatement', 'ForInStatement', 'ForOfStatement', 'WhileStatement', 'DoWhileStatement']

/** The edits add no line, so the source map still holds. */
export function redeclareInLoops(
  root: Path,
  scopes: ScopeManager,
  privateMembers: Iterable<Binding>,
): Edit[] {
  // The same declaration has the variables for private methods and for the class itself.
  const declarations = new Set(
    Array.from(privateMembers, ({ defs }) => defs[0].parent as VariableDeclaration),
  )
  const bindings = [...declarations]
    .filter(({ kind }) => kind === 'var')
    .flatMap((declaration) => scopes.getDeclaredVariables(declaration as never))
  if (bindings.length === 0) return []
  const bodies = loopBodiesIn(root)
  const names = new Map<AnyNode, string[]>()
  for (const { name, references, scope } of bindings) {
    const uses = references.map(({ identifier }) => identifier as object as Node)
    const body = bodies.findLast((each) => uses.every((use) => contains(each, use)))
    if (body && uses.length > 0 && !contains(body, scope.block as Node))
      names.set(body, [...(names.get(body) ?? []), name])
  }
  const edits = [...names].flatMap(([{ type, start, end }, list]): Edit[] =>
    type === 'BlockStatement'
      ? [[start + 1, start + 1, `let ${list};`]]
      : [
          [start, start, `{let ${list};`],
          [end, end, '}'],
        ],
  )
  return edits.sort((a, b) => a[0] - b[0])
}

function contains(outer: Node, inner: Node): boolean {
  return outer.start <= inner.start && inner.end <= outer.end
}

/** An outer loop comes before those within it. */
function loopBodiesIn(path: Path, bodies: AnyNode[] = []): AnyNode[] {
  if (LOOPS.includes(path.node.type)) bodies.push((path.node as { body: AnyNode }).body)
  for (const child of childrenOf(path)) loopBodiesIn(child, bodies)
  return bodies
}
