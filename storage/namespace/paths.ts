import { accept, type Result, refuse } from './result.ts'

const MAX_PATH_LENGTH = 4096
const MAX_DEPTH = 100

/** The names from the root down. */
export type Path = string[]

/** Reads `mr:/a/b`, `/a/b` and `a//./b/` alike. */
export function parsePath(text: string): Result<Path> {
  if (text.length > MAX_PATH_LENGTH) {
    return refuse('USAGE', `the path ${text.slice(0, 40)}… is longer than ${MAX_PATH_LENGTH} characters`)
  }
  if (text.includes('\0')) return refuse('USAGE', `the path ${JSON.stringify(text)} holds a NUL character`)
  const path: Path = []
  for (const name of text.replace(/^mr:/, '').split('/')) {
    if (name === '' || name === '.') continue
    if (name !== '..') path.push(name)
    else if (path.pop() === undefined) return refuse('USAGE', `${text} leads outside the store`)
  }
  if (path.length > MAX_DEPTH) return refuse('USAGE', `${text} is more than ${MAX_DEPTH} folders deep`)
  return accept(path)
}

/** A path below a folder, which must be plain names so that it stays there. */
export function parseRelative(text: string): Result<Path> {
  const path = parsePath(`/${text}`)
  if (!path.ok || path.value.join('/') === text) return path
  return refuse('USAGE', `${JSON.stringify(text)} is not a plain path below its folder`)
}

export function pathText(path: Path): string {
  return `/${path.join('/')}`
}

/** The path as users write it. */
export function shown(path: Path): string {
  return `mr:${pathText(path)}`
}

/** Whether one path is the other or lies within it. */
export function overlap(a: Path, b: Path): boolean {
  return a.every((name, depth) => depth >= b.length || name === b[depth])
}
