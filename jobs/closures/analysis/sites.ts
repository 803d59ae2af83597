// Finds each function of a script, what it uses from outside itself, and how to compile it alone.

import type { AnyNode, CallExpression, Class, Function as FunctionNode, Identifier, Node } from 'acorn'
import type { Variable as Binding, Reference, Scope, ScopeManager } from 'eslint-scope'
import {
  authorAt,
  type Capture,
  HOOKS,
  MODULE_NAMES,
  type Outline,
  type Site,
  type Usage,
  type Variable,
} from '../outline.ts'
import {
  childrenOf,
  isCallee,
  isDottedName,
  isMethod,
  isPlainRead,
  isShorthand,
  keyTakenFrom,
  type Path,
  staticKeyOf,
} from './syntax.ts'

const GLOBAL_OBJECT = ['globalThis', 'global']
/** esbuild's helper. Under another name, private members would stay WeakMaps, which is only slower. */
const ADD_PRIVATE = '__privateAdd'
const REQUIRE = '__require'
const CONSTRUCTIONS = ['ObjectExpression', 'ArrayExpression', 'NewExpression']

/** Which sites a node is part of. */
interface Surroundings {
  sites: Site[]
  /** The arrows among them that take `this` from outside themselves. */
  arrows: Site[]
  /** The method that gives `super` its meaning. */
  method?: Site
  inWith?: boolean
}

// eslint-scope types its nodes as ESTree's, which lack the positions that acorn gives them.
export const located = (node: object): Node => node as Node

/** Whether a name that nothing declares may lead to a global of the job's own. */
export function isOwnGlobal(name: string): boolean {
  return GLOBAL_OBJECT.includes(name) || !(name in globalThis)
}

export class Sites {
  readonly sites: Site[] = []
  readonly variables: Variable[] = []
  /** The index of the site that each function or class is. */
  readonly siteIds = new Map<Node, number>()
  /** The `new WeakMap()` and `new WeakSet()` that esbuild wrote for private members. */
  readonly privateMembers = new Set<Node>()
  /** The variables that hold those. */
  readonly privateVariables = new Set<Binding>()
  /** The bundler's `require`, if the job's own code may load a package with it. */
  readonly computedRequires = new Set<Binding>()
  readonly top: Scope
  private readonly variableIds = new Map<Binding | string, number>()
  private readonly references = new Map<Node, Reference>()
  private readonly strict = new Set<Node>()

  /** `wrapper` is the function whose body is the top level of all the modules. */
  constructor(
    wrapper: Path<FunctionNode & AnyNode>,
    scopes: ScopeManager,
    readonly modules: Outline['modules'],
  ) {
    for (const scope of scopes.scopes) {
      if (scope.isStrict) this.strict.add(located(scope.block))
      for (const reference of scope.references) this.references.set(located(reference.identifier), reference)
    }
    this.top = scopes.scopes.find(({ block }) => located(block) === wrapper.node) as Scope
    for (const binding of this.top.variables) if (binding.name !== HOOKS) this.idOf(binding)
    this.visitChildren(wrapper, { sites: [], arrows: [] })
    for (const { edits } of this.sites) edits.sort((a, b) => a[0] - b[0])
  }

  isGlobal(node: AnyNode, name: string): boolean {
    return node.type === 'Identifier' && node.name === name && this.references.get(node)?.resolved === null
  }

  isObjectAssign(node: AnyNode): boolean {
    return (
      node.type === 'MemberExpression' &&
      this.isGlobal(node.object, 'Object') &&
      staticKeyOf(node) === 'assign'
    )
  }

  /** Gives nothing for a name that is not a variable's, such as a key. */
  referenceOf(node: AnyNode): Reference | undefined {
    return this.references.get(node)
  }

  variableOf(binding: Binding): Variable | undefined {
    return this.variables[this.variableIds.get(binding) ?? -1]
  }

  private visitChildren(path: Path, around: Surroundings): void {
    for (const child of childrenOf(path)) this.visit(child, around)
  }

  private visit(path: Path, around: Surroundings): void {
    const { node } = path
    switch (node.type) {
      case 'FunctionDeclaration':
      case 'FunctionExpression':
      case 'ArrowFunctionExpression':
        this.visitFunction(path, node, around)
        break
      case 'ClassDeclaration':
      case 'ClassExpression':
        this.visitClass(path, node, around)
        break
      case 'Identifier':
        this.visitName(path, node, around)
        break
      case 'ThisExpression':
        if (around.method) addUse(around.method.self, path)
        this.borrow(path, 'this', around)
        break
      case 'MetaProperty':
        this.borrow(path, 'new.target', around)
        break
      case 'Super':
        this.visitSuper(path, around)
        break
      case 'WithStatement':
        for (const site of around.sites) site.obstacle = 'uses a with statement'
        this.visitChildren(path, { ...around, inWith: true })
        break
      case 'Property':
        // The key of a shorthand may be the very node that is its value.
        if (node.shorthand) this.visit({ node: node.value, parent: path }, around)
        else this.visitChildren(path, around)
        break
      default:
        this.visitChildren(path, around)
    }
  }

  private open(node: Node, form: Site['form'], { inWith }: Surroundings): Site {
    const { start, end } = node
    const author = authorAt(this.modules, start)
    const site: Site = {
      form,
      start,
      end,
      author,
      strict: this.strict.has(node),
      captures: [],
      self: { keys: [], methods: [] },
      globals: [],
      edits: [],
    }
    if (inWith) site.obstacle = 'is inside a with statement'
    this.siteIds.set(node, this.sites.push(site) - 1)
    return site
  }

  private visitFunction(path: Path, node: FunctionNode, around: Surroundings): void {
    const form = node.type === 'ArrowFunctionExpression' ? 'arrow' : isMethod(path) ? 'method' : 'function'
    const site = this.open(node, form, around)
    const { start, id } = node
    if (form === 'method')
      site.edits.push([start, start, `${node.async ? 'async ' : ''}${node.generator ? '*' : ''}method`])
    // As an expression it would bind its own name, and hide the variable, which may have been set since.
    if (id && node.type === 'FunctionDeclaration') site.edits.push([id.start, id.end, ''])
    const sites = [...around.sites, site]
    if (form === 'arrow') this.visitChildren(path, { ...around, sites, arrows: [...around.arrows, site] })
    else this.visitChildren(path, { ...around, sites, arrows: [], method: site })
  }

  /** A class's site has only its constructor and instance fields. Its methods and static fields travel as properties. */
  private visitClass(path: Path, node: Class, around: Surroundings): void {
    const site = this.open(node, 'class', around)
    const inStatic = { ...around, arrows: [], method: undefined }
    const inInstance = { ...inStatic, sites: [...around.sites, site] }
    if (node.superClass) {
      this.visit({ node: node.superClass, parent: path }, around)
      site.edits.push([node.start, node.body.start, `class ${node.id?.name ?? ''} extends null `])
    }
    let keyCount = 0
    for (const member of node.body.body) {
      const parent = { node: member, parent: path }
      if (member.type === 'StaticBlock') {
        site.edits.push([member.start, member.end, ''])
        this.visitChildren(parent, inStatic)
        continue
      }
      const { key, value } = member
      const isField = member.type === 'PropertyDefinition'
      const makesInstance = isField ? !member.static : member.kind === 'constructor'
      if (member.computed) this.visit({ node: key, parent }, around)
      if (!makesInstance) site.edits.push([member.start, member.end, ''])
      else if (member.computed) {
        site.edits.push([key.start, key.end, `${HOOKS}[${keyCount++}]`])
        if (!isDottedName(key)) site.obstacle = 'computes the name of a field in place'
      }
      if (!value) continue
      if (makesInstance && !isField) this.visitChildren({ node: value, parent }, inInstance)
      else this.visit({ node: value, parent }, makesInstance ? inInstance : inStatic)
    }
  }

  private visitName(path: Path, node: Identifier, { sites }: Surroundings): void {
    const reference = this.references.get(node)
    const binding = reference?.resolved
    if (binding === undefined) return
    if (binding === null) {
      const name = (GLOBAL_OBJECT.includes(node.name) && (keyTakenFrom(path) ?? 'globalThis')) || node.name
      for (const site of sites) {
        if (!site.globals.includes(name)) site.globals.push(name)
        if (node.name === 'eval' && isCallee(path)) site.obstacle = 'calls eval'
      }
      return
    }
    if (binding.name === REQUIRE && authorAt(this.modules, node.start) === 'job' && mayLoadPackage(path))
      this.computedRequires.add(binding)
    if (binding.name === ADD_PRIVATE && isCallee(path))
      this.notePrivateMember(binding, path.parent.node as CallExpression)
    const scope = located(binding.scope.block)
    for (const site of sites) {
      if (site.start <= scope.start && scope.end <= site.end) continue
      const id = this.idOf(binding)
      const { boxed, local = node.name } = this.variables[id]
      const captured = capture(site, id, boxed ? undefined : path)
      if (reference?.isWrite()) captured.sets = true
      if (!boxed && local === node.name) continue
      const read = boxed ? `${local}.value` : local
      const text = isShorthand(path) ? `${node.name}: ${read}` : isCallee(path) ? `(0, ${read})` : read
      site.edits.push([node.start, node.end, text])
    }
  }

  private notePrivateMember(helper: Binding, call: CallExpression): void {
    if (this.variables[this.idOf(helper)].author !== 'bundler') return
    const member = this.references.get(call.arguments[1])?.resolved
    if (!member) return
    this.privateVariables.add(member)
    for (const { writeExpr } of member.references) {
      if (writeExpr?.type === 'NewExpression') this.privateMembers.add(located(writeExpr))
    }
  }

  /** An arrow's copy gets the method that it calls through `super` as a variable. */
  private visitSuper(path: Path, around: Surroundings): void {
    if (around.method) around.method.usesSuper = true
    const key = keyTakenFrom(path)
    const { start, end } = path.parent.node
    for (const arrow of around.arrows) {
      if (key === undefined || !isCallee(path.parent)) {
        arrow.obstacle = 'is an arrow that uses super other than to call a method'
        continue
      }
      const method = this.captureBorrowed(arrow, `super[${JSON.stringify(key)}]`, start)
      arrow.edits.push([start, end, `${method}.bind(${this.captureBorrowed(arrow, 'this', start)})`])
    }
  }

  /** Treats `this` or `new.target` as an outer variable of each arrow that takes it from the function around it. */
  private borrow(path: Path, name: string, { arrows }: Surroundings): void {
    const { start, end } = path.node
    for (const arrow of arrows) arrow.edits.push([start, end, this.captureBorrowed(arrow, name, start, path)])
  }

  private captureBorrowed(arrow: Site, name: string, position: number, use?: Path): string {
    const id = this.intern(`${arrow.start} ${name}`, (local) => ({
      name,
      local,
      position,
      author: arrow.author,
    }))
    capture(arrow, id, use)
    return this.variables[id].local as string
  }

  private idOf(binding: Binding): number {
    return this.intern(binding, (local) => {
      const { name, scope, references, defs } = binding
      const position = located(binding.identifiers[0] ?? scope.block).start
      const variable: Variable = { name, position, author: authorAt(this.modules, position) }
      const writes = references.filter((reference) => reference.isWrite())
      const innerWrites = writes.filter(({ from }) => from.variableScope !== scope.variableScope)
      const isConstant =
        scope.functionExpressionScope || (defs[0]?.parent as { kind?: string })?.kind === 'const'
      if (name === 'arguments') variable.local = local
      if (scope === this.top) variable.topLevel = true
      if (innerWrites.length > 0 && !isConstant) variable.boxed = true
      if (innerWrites.some((write) => followsRead(write, references))) variable.lazy = true
      if (writes.some(({ writeExpr }) => CONSTRUCTIONS.includes(String(writeExpr?.type))))
        variable.constructed = true
      return variable
    })
  }

  private intern(key: Binding | string, make: (freshName: string) => Variable): number {
    const { variableIds, variables } = this
    if (!variableIds.has(key)) variableIds.set(key, variables.push(make(`${HOOKS}${variables.length}`)) - 1)
    return variableIds.get(key) as number
  }
}

/** The bundler has replaced every call that names a package outright. Node's `module` gives `createRequire`. */
function mayLoadPackage(path: Path): boolean {
  if (!isCallee(path)) return keyTakenFrom(path) === undefined
  const [name] = (path.parent.node as CallExpression).arguments
  return name?.type !== 'Literal' || MODULE_NAMES.includes(String(name.value))
}

function followsRead(write: Reference, references: Reference[]): boolean {
  const { from, identifier } = write
  const first = references.find((other) => other.from.variableScope === from.variableScope) as Reference
  return first.isRead() && located(first.identifier).start <= located(identifier).start
}

function capture(site: Site, variable: number, use: Path | undefined): Capture {
  let found: Capture | undefined = site.captures.find((each) => each.variable === variable)
  if (!found) {
    found = { variable, keys: [], methods: [] }
    site.captures.push(found)
  }
  addUse(found, use)
  return found
}

/** `use` is where the object is named. Without one, anything may be done with it. */
function addUse(usage: Usage, use: Path | undefined): void {
  const key = use && keyTakenFrom(use)
  if (use && key !== undefined && (isPlainRead(use.parent) || isCallee(use.parent))) {
    const list = isCallee(use.parent) ? usage.methods : usage.keys
    if (!list?.includes(key)) list?.push(key)
  } else usage.keys = usage.methods = undefined
}
