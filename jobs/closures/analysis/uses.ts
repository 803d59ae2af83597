// Has the job's own code report the outer variables that it reads (for hidden.ts) and the calls that it makes (for calls.ts).
// A report goes around a whole chain, so that the errors which quote the chain stay readable:
//
//   ctx.db.run(sql)
//
// becomes, in outline:
//
//   ($mrpeer.reading(ctx, ['db', 'run']), $mrpeer.called($mrpeer.calling([ctx, sql], …), ctx.db.run(sql)))

import type { AnyNode } from 'acorn'
import { authorAt, HOOKS, type Outline } from '../outline.ts'
import {
  chainsOfCall,
  isContinued,
  isMethodCallee,
  isWholeChain,
  keysAfter,
  keysDestructured,
  methodGiven,
  rootOf,
} from './chains.ts'
import { stretchAt } from './setup.ts'
import { isOwnGlobal, located, type Sites } from './sites.ts'
import { isOptional, isShorthand, type Path } from './syntax.ts'

export interface UseOptions {
  setup: Outline['setup']
  /** Whether the job has any, apart from mrpeer's API. */
  hasPackages: boolean
}

type Report = [before: string, after: string]

export class Uses {
  /** The key of a shorthand property is a node of its own, or else the same node again. */
  private readonly reported = new Set<AnyNode>()

  constructor(
    private readonly found: Sites,
    private readonly options: UseOptions,
  ) {}

  /** The outermost first. */
  reportsAround(path: Path): Report[] {
    return [this.readReport(path), this.callReport(path) ?? this.resultReport(path)].filter(
      (report) => report !== undefined,
    )
  }

  private readReport(path: Path): Report | undefined {
    if (!isWholeChain(path) || this.reported.has(path.node)) return undefined
    const root = rootOf(path)
    if (!this.mayBeFromLoad(root) || !this.isInJob(path.node)) return undefined
    this.reported.add(path.node)
    const name = nameOf(root.node)
    // The keys of `super` are not those of `this`.
    const { keys, last } = root.node.type === 'Super' ? { keys: [], last: root } : keysAfter(root)
    const rest = [root.node.start, isMethodCallee(last), JSON.stringify(methodGiven(last))].join()
    const reads = keysDestructured(last)?.map((key) => [...keys, key]) ?? [keys]
    const reports = reads.map((each) => `${HOOKS}.reading(${name}, ${JSON.stringify(each)}, ${rest})`)
    return [`${isShorthand(path) ? `${name}: ` : ''}(${reports}, `, ')']
  }

  /** Whether this reads a variable that may have been set before the modules had loaded. */
  private mayBeFromLoad({ node, parent }: Path): boolean {
    if (node.type === 'ThisExpression') return true
    if (node.type === 'Super') return parent.node.type === 'MemberExpression'
    const reference = node.type === 'Identifier' ? this.found.referenceOf(node) : undefined
    if (!reference?.isReadOnly()) return false
    const { resolved, from, identifier } = reference
    // `typeof` may name a global that does not exist.
    if (!resolved) return isOwnGlobal(identifier.name) && parent.node.type !== 'UnaryExpression'
    if (resolved.scope.variableScope === from.variableScope) return false
    const { scope } = resolved
    return scope === this.found.top || stretchAt(this.options.setup, located(scope.block).start) !== undefined
  }

  private callReport(path: Path): Report | undefined {
    const { node, parent } = path
    if ((node.type !== 'CallExpression' && node.type !== 'NewExpression') || !this.isInJob(node))
      return undefined
    // A report within a chain shows in errors, and would keep a `?.` from cutting the chain short.
    const isWithin = isContinued(path) && parent.node.type !== 'ChainExpression'
    if (isWithin && (isOptional(node) || !this.options.hasPackages)) return undefined
    const chains = chainsOfCall(node).map((chain) => (this.canRead(chain.root, node) ? chain : undefined))
    // Making an instance is no call of the package's.
    const [callee, ...others] = node.type === 'NewExpression' ? [undefined, ...chains.slice(1)] : chains
    const given = others.filter((chain) => chain !== undefined)
    if ((!callee && given.length === 0) || this.found.isObjectAssign(node.callee)) return undefined
    const roots = [callee ? nameOf(callee.root) : '0', ...given.map(({ root }) => nameOf(root))]
    const keys = JSON.stringify([callee?.keys ?? [], ...given.map(({ keys }) => keys)])
    return [`(${HOOKS}.called(${HOOKS}.calling(${node.start}, [${roots}], ${keys}), `, `, ${node.start}))`]
  }

  /** Either may give a value that a package has just made. */
  private resultReport({ node }: Path): Report | undefined {
    const isResult = node.type === 'AwaitExpression' || node.type === 'NewExpression'
    if (!isResult || !this.options.hasPackages || !this.isInJob(node)) return undefined
    return [`(${HOOKS}.called(undefined, `, `, ${node.start}))`]
  }

  /** Whether a root can be read before the call, where a global that does not exist would throw. */
  private canRead(root: AnyNode, call: AnyNode): boolean {
    if (root.type !== 'Identifier') return root.type === 'ThisExpression'
    const isCallee = root.start === call.start
    return Boolean(this.found.referenceOf(root)?.resolved) || (isCallee && isOwnGlobal(root.name))
  }

  private isInJob({ start }: AnyNode): boolean {
    return authorAt(this.found.modules, start) === 'job'
  }
}

function nameOf(root: AnyNode): string {
  return root.type === 'Identifier' ? root.name : 'this'
}
