// What a module's code can reach beyond the imports that a bundler sees. Only a job with packages loads the parser.

import { type AnyNode, type CallExpression, type Program, parse } from 'acorn'
import { analyze } from 'eslint-scope'
import { childrenOf, isCallee, keyTakenFrom, type Path, staticKeyOf } from '../closures/analysis/syntax.ts'

/** The parts of `module` and of `import.meta` that tell a module where it is, or load others from there. */
const PLACES_OF_MODULE = ['filename', 'path', 'paths', 'require']
const PLACES_OF_META = ['url', 'filename', 'dirname', 'resolve']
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
  if (node.type !== 'CallExpression') return false
  const { callee } = node
  return (callee.type === 'MemberExpression' ? staticKeyOf(callee) : nameOf(callee)) === 'createRequire'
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
