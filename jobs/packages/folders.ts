// Where a path lies among folders.

import { dirname, join, sep } from 'node:path'

export function isWithin(path: string, folder: string): boolean {
  return join(path, sep).startsWith(join(folder, sep))
}

/** From the folder itself to the root. */
export function foldersUpFrom(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...foldersUpFrom(dirname(folder))]
}
