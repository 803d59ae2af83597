// What a module's code can reach beyond the imports that a bundler sees. Only a job with packages loads the parser.

import { extname, join } from 'node:path'
import { type AnyNode, type CallExpression, type Program, parse } from 'acorn'
import { analyze } from 'eslint-scope'
import { childrenOf, isCallee, keyTakenFrom, type Path, staticKeyOf } from '../closures/analysis/syntax.ts'

/** The parts of `module` and of `import.meta` that tell a module where it is, or load others from there. */
const PLACES_OF_MODULE = ['filename', 'path', 'paths', 'require']
const PLACES_OF_META = ['url', 'filename', 'dirname', 'resolve']
/** In a path that is being worked out: the module's own place, and a part that only running the code would show. */
const HERE = '.'
const UNKNOWN = '*'
/** Most modules have none of these words, but for `require('name')` and `module.exports`, and need no parsing. */
const WORTH_PARSING =
  /__dirname|__filename|\beval\b|\bimport\s*[.(/]|\brequire\b(?!\((['"])[^'"\\]*\1\))|\bmodule\b(?!\.exports\b)/

/**
 * Whether a module can tell where it lies, or load modules by names that it computes. Those are the only ways
 * that Node gives it to reach the files around it.
 */
export function reachesItsFolder(source: string): boolean {
  if (!WORTH_PARSING.test(source)) return false
  const program = parseModule(source)
  return !program || waysToFolder(program).length > 0
}

/** The places where a module does that. */
export function waysToFolder(program: Program): Path[] {
  const suspects = pathsIn(program).filter(mayReachFolder)
  const free = new Set<object>(suspects.length > 0 ? scopesOf(program).free : [])
  return suspects.filter(({ node }) => node.type !== 'Identifier' || free.has(node))
}

/** The names that a module declares at its top level, and its uses of those that it declares nowhere. */
export function scopesOf(program: Program): { declared: Set<string>; free: { name: string }[] } {
  const { globalScope } = analyze(program as Parameters<typeof analyze>[0], {
    ecmaVersion: 2022,
    sourceType: program.sourceType,
    nodejsScope: true,
    ignoreEval: true,
  })
  return {
    declared: new Set(globalScope?.childScopes[0].set.keys()),
    free: globalScope?.through.map(({ identifier }) => identifier) ?? [],
  }
}

/** The specifiers that a module spells out for `require.resolve`, or for a function that `createRequire` has made. */
export function namesRequiredIn(source: string): string[] {
  const program = parseModule(source)
  const nodes = program ? pathsIn(program).map(({ node }) => node) : []
  const made = nodes.flatMap((node) =>
    node.type === 'VariableDeclarator' && node.init && makesRequire(node.init) ? nameOf(node.id) : [],
  )
  const isMade = (node: AnyNode): boolean => makesRequire(node) || made.includes(nameOf(node))
  const isResolve = (node: AnyNode): boolean =>
    node.type === 'MemberExpression' &&
    staticKeyOf(node) === 'resolve' &&
    (isMade(node.object) || nameOf(node.object) === 'require')
  return nodes.flatMap((node) =>
    node.type === 'CallExpression' && (isMade(node.callee) || isResolve(node.callee))
      ? (textOf(node.arguments[0]) ?? [])
      : [],
  )
}

/**
 * The paths, from the module's own place, that it spells out for `new Worker`, `fork` or `new URL`. The module itself is '.'.
 * A path that is missed does no harm: a task refuses to start it, and says how to name it.
 */
export function pathsStartedIn(source: string): string[] {
  const program = parseModule(source)
  const nodes = program ? pathsIn(program).map(({ node }) => node) : []
  const values = new Map(
    nodes.flatMap((node) => (node.type === 'VariableDeclarator' ? [[nameOf(node.id), node.init]] : [])),
  )

  function partsOf(node: AnyNode | null | undefined, followed: string[]): string[] {
    const partsOfAll = (all: AnyNode[]): string[] => all.flatMap((each) => partsOf(each, followed))
    switch (node?.type) {
      case 'MetaProperty':
        return [HERE]
      case 'Identifier':
        if (node.name === '__dirname' || node.name === '__filename') return [HERE]
        return followed.includes(node.name)
          ? [UNKNOWN]
          : partsOf(values.get(node.name), [...followed, node.name])
      case 'MemberExpression':
        return partsOfAll([node.object])
      case 'BinaryExpression':
        return partsOfAll([node.left, node.right])
      case 'TemplateLiteral':
        return node.quasis.flatMap(({ value }, at) => [
          value.raw,
          ...partsOfAll(node.expressions.slice(at, at + 1)),
        ])
      case 'CallExpression':
      case 'NewExpression':
        return partsOfAll(node.arguments)
      default:
        return [textOf(node ?? undefined) ?? UNKNOWN]
    }
  }

  return nodes.flatMap((node) => {
    const callee = calleeOf(node)
    if (callee !== 'Worker' && callee !== 'fork' && callee !== 'URL') return []
    const parts = partsOf(callee === 'URL' ? node : (node as CallExpression).arguments[0], [])
    const path = join(HERE, ...parts)
    // A URL with no extension is most likely a folder's.
    return parts.includes(HERE) && (callee !== 'URL' || extname(path)) ? path : []
  })
}

/** A name counts only if it turns out to be Node's, and not a variable of the module's own. */
function mayReachFolder(path: Path): boolean {
  const { node, parent } = path
  if (node.type === 'ImportExpression') return textOf(node.source) === undefined
  if (node.type === 'MetaProperty')
    return node.meta.name === 'import' && PLACES_OF_META.includes(keyTakenFrom(path) ?? 'url')
  if (node.type !== 'Identifier') return false
  if (parent.node.type === 'UnaryExpression' && parent.node.operator === 'typeof') return false
  switch (node.name) {
    case '__dirname':
    case '__filename':
      return true
    case 'eval':
      return isCallee(path)
    case 'module':
      return PLACES_OF_MODULE.includes(keyTakenFrom(path) ?? '')
    case 'require':
      if (!isCallee(path)) return keyTakenFrom(path) !== 'main'
      return textOf((parent.node as CallExpression).arguments?.[0]) === undefined
    default:
      return false
  }
}

function makesRequire(node: AnyNode): boolean {
  return calleeOf(node) === 'createRequire'
}

/** The name of the function or method that a node calls, or of the class that it constructs. */
function calleeOf(node: AnyNode): string | undefined {
  if (node.type !== 'CallExpression' && node.type !== 'NewExpression') return undefined
  const { callee } = node
  return callee.type === 'MemberExpression' ? staticKeyOf(callee) : nameOf(callee)
}

function nameOf(node: AnyNode): string | undefined {
  return node.type === 'Identifier' ? node.name : undefined
}

function textOf(node: AnyNode | undefined): string | undefined {
  if (node?.type === 'Literal') return typeof node.value === 'string' ? node.value : undefined
  const isPlain = node?.type === 'TemplateLiteral' && node.expressions.length === 0
  return isPlain ? (node.quasis[0].value.cooked ?? undefined) : undefined
}

/** As Node does for a file that does not say which kind it is. Gives nothing for syntax that the parser does not know. */
export function parseModule(source: string): Program | undefined {
  for (const sourceType of ['commonjs', 'module'] as const) {
    try {
      return parse(source, { ecmaVersion: 'latest', sourceType, ranges: true })
    } catch {}
  }
  return undefined
}

function pathsIn(program: Program): Path[] {
  const paths = [{ node: program } as Path]
  // The list grows as it is walked.
  for (const path of paths) for (const child of childrenOf(path)) paths.push(child)
  return paths
}
