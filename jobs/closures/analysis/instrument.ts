// Works out the edits that make a script report what it creates to a `Recorder`.
//
//   const scale = (x) => x * k
//
// becomes, in outline, the following. The last argument lets the recorder read and set `k`.
//
//   const scale = $mrpeer.closure((x) => x * k, 7, $mrpeer.on && ((id) => { switch (id) { case 3: return k } }))

import type {
  AnyNode,
  CallExpression,
  Class,
  MemberExpression,
  NewExpression,
  Node,
  ObjectExpression,
} from 'acorn'
import { authorAt, type Edit, HOOKS, METHOD_MARK } from '../outline.ts'
import type { Sites } from './sites.ts'
import {
  childrenOf,
  inferredNameOf,
  isDottedName,
  isMethod,
  isOptional,
  isWritten,
  type Path,
  staticKeyOf,
} from './syntax.ts'
import { type UseOptions, Uses } from './uses.ts'

/** What these make keeps its state out of sight, so the recorder has to see it being made. */
const OPAQUE_MAKERS = ['Proxy', 'Function', 'WeakMap', 'WeakSet']

export function instrument(wrapper: Path, script: string, sites: Sites, options: UseOptions): Edit[] {
  return new Instrumenter(wrapper, script, sites, new Uses(sites, options)).edits.sort((a, b) => a[0] - b[0])
}

class Instrumenter {
  /** Edits at one position stay in this order: a node's opening before its children's, and its closing after. */
  readonly edits: Edit[] = []

  constructor(
    wrapper: Path,
    private readonly script: string,
    private readonly found: Sites,
    private readonly uses: Uses,
  ) {
    const body = childrenOf(wrapper).at(-1) as Path
    const topLevel = found.variables.flatMap(({ topLevel }, id) => (topLevel ? [id] : []))
    this.insert(body.node.start + 1, `${HOOKS}.topLevel = ${this.accessor(topLevel)};`)
    this.visit(body)
  }

  private visit(path: Path): void {
    const { start, end } = path.node
    const reports = this.uses.reportsAround(path)
    for (const [before] of reports) this.insert(start, before)
    const close = this.enter(path)
    for (const child of childrenOf(path)) this.visit(child)
    if (close) this.edits.push(close)
    for (const [, after] of reports.toReversed()) this.insert(end, after)
  }

  /** Gives the edit that must follow those of the node's children. */
  private enter(path: Path): Edit | undefined {
    const { node } = path
    switch (node.type) {
      case 'FunctionExpression':
      case 'ArrowFunctionExpression':
        return isMethod(path) ? this.markMethod(node) : this.wrapFunction(path)
      case 'ObjectExpression':
        return this.wrapObject(node)
      case 'MemberExpression':
        return isWritten(path) ? this.reportAssignment(node) : undefined
      case 'CallExpression':
      case 'NewExpression':
        return this.redirect(node)
      case 'ClassDeclaration':
      case 'ClassExpression':
        this.reportClass(node)
        break
      case 'BlockStatement':
      case 'StaticBlock':
        this.reportDeclarations(node.body, node.body)
        break
      case 'SwitchStatement':
        for (const { consequent } of node.cases) {
          this.reportDeclarations(
            node.cases.flatMap((each) => each.consequent),
            consequent,
          )
        }
    }
    return undefined
  }

  private wrapFunction(path: Path): Edit {
    const { start, end } = path.node
    // A function that is an argument would not get its name, but one that is a property does.
    const name = inferredNameOf(path)
    const key = name === undefined ? '' : `[${JSON.stringify(name)}]`
    this.insert(start, `(${HOOKS}.closure(${key && `{ ${key}: `}`)
    return [
      end,
      end,
      `${key && ` }${key}`}, ${this.idOf(path.node)}, ${HOOKS}.on && ${this.accessorFor([path.node])}))`,
    ]
  }

  /** A method cannot be wrapped and its key may be computed, so the recorder knows it by a mark in its text. */
  private markMethod(node: Node): Edit | undefined {
    const id = this.idOf(node)
    return id === undefined ? undefined : [node.end - 1, node.end - 1, `${METHOD_MARK}${id}*/`]
  }

  private wrapObject(node: ObjectExpression): Edit | undefined {
    const methods = node.properties.flatMap((each) =>
      each.type === 'Property' && (each.method || each.kind !== 'init') ? [each.value] : [],
    )
    if (methods.length === 0) return undefined
    this.insert(node.start, `(${HOOKS}.methods(`)
    return [node.end, node.end, `, ${HOOKS}.on && ${this.accessorFor(methods)}))`]
  }

  /** The first static block runs once the methods exist, and before any other code can see the class. */
  private reportClass(node: Class): void {
    const members = node.body.body
    const methods = members.flatMap((each) => (each.type === 'MethodDefinition' ? [each.value] : []))
    const keys = members.flatMap((each) =>
      each.type === 'PropertyDefinition' && each.computed && !each.static && isDottedName(each.key)
        ? [this.script.slice(each.key.start, each.key.end)]
        : [],
    )
    const report = `${HOOKS}.class(this, ${this.idOf(node)}, ${this.accessorFor([node, ...methods])}, [${keys}])`
    this.insert(node.body.start + 1, `static { ${HOOKS}.on && ${report} }`)
  }

  /** Declarations are hoisted, so they are reported before the first statement that is not a directive. */
  private reportDeclarations(scope: AnyNode[], statements: AnyNode[]): void {
    const first = statements.find((statement) => !('directive' in statement))
    // Of two that have one name, the last counts.
    for (const node of scope.toReversed()) {
      if (!first || node.type !== 'FunctionDeclaration') continue
      const report = `${HOOKS}.closure(${node.id?.name}, ${this.idOf(node)}, ${this.accessorFor([node])})`
      this.insert(first.start, `${HOOKS}.on && ${report};`)
    }
  }

  private reportAssignment(node: MemberExpression): Edit | undefined {
    const { object } = node
    const canWrap = object.type !== 'Super' && !isOptional(node)
    return canWrap && this.isInJob(node) ? this.passThrough('assigning', object) : undefined
  }

  /** Puts a call of one of the recorder's methods around an expression. */
  private passThrough(method: string, { start, end }: Node): Edit {
    this.insert(start, `${HOOKS}.${method}((`)
    return [end, end, '))']
  }

  private isInJob({ start }: Node): boolean {
    return authorAt(this.found.modules, start) === 'job'
  }

  /** Sends the making of bound functions, proxies and their like through the recorder. */
  private redirect(node: CallExpression | NewExpression): Edit | undefined {
    const { callee } = node
    if (this.found.privateMembers.has(node)) return [node.start, node.end, `${HOOKS}.privateField()`]
    if (OPAQUE_MAKERS.some((name) => this.found.isGlobal(callee, name)))
      this.insert(callee.start, `${HOOKS}.`)
    if (node.type === 'CallExpression' && namesPromisify(callee) && !isOptional(node))
      return this.passThrough('promisifier', callee.type === 'MemberExpression' ? callee.object : callee)
    if (callee.type !== 'MemberExpression' || callee.computed || isOptional(node)) return undefined
    const { object, property } = callee
    if (this.found.isGlobal(object, 'Intl')) this.insert(callee.start, `${HOOKS}.`)
    if (this.found.isObjectAssign(callee) && this.isInJob(node)) return [object.start, object.end, HOOKS]
    const isBind =
      node.type === 'CallExpression' && property.type === 'Identifier' && property.name === 'bind'
    if (!isBind || object.type === 'Super') return undefined
    this.insert(callee.start, `${HOOKS}.bind(`)
    return [this.script.lastIndexOf('.', property.start), property.end, ')']
  }

  private accessorFor(nodes: Node[]): string {
    const { sites, variables } = this.found
    const captures = nodes.flatMap((node) => sites[this.idOf(node) ?? -1]?.captures ?? [])
    const ids = new Set(captures.map(({ variable }) => variable))
    return this.accessor([...ids].filter((id) => !variables[id].topLevel))
  }

  /** The text of an `Accessor`. */
  private accessor(ids: number[]): string {
    const cases = ids.map((id) => {
      const { name, boxed } = this.found.variables[id]
      return `case ${id}: return ${name};${boxed ? `case ${~id}: return ${name} = ${HOOKS}Value;` : ''}`
    })
    return `((${HOOKS}Id, ${HOOKS}Value) => { switch (${HOOKS}Id) { ${cases.join('')} } })`
  }

  /** A constructor has no site apart from its class. */
  private idOf(node: Node): number | undefined {
    return this.found.siteIds.get(node)
  }

  private insert(position: number, text: string): void {
    this.edits.push([position, position, text])
  }
}

/** esbuild writes the call of an import as `(0, util.promisify)(…)`, and numbers variables that share a name. */
function namesPromisify(callee: AnyNode): boolean {
  if (callee.type === 'SequenceExpression') return namesPromisify(callee.expressions.at(-1) as AnyNode)
  if (callee.type === 'Identifier') return callee.name.startsWith('promisify')
  return (
    callee.type === 'MemberExpression' &&
    callee.object.type !== 'Super' &&
    staticKeyOf(callee) === 'promisify'
  )
}
