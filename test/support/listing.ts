// Lists the folder of a running peer. Node's recursive listing throws if the peer removes a folder meanwhile.

import { readdirSync } from 'node:fs'
import { join } from 'node:path'

function entriesBelow(dir) {
  return readdirSync(dir, { withFileTypes: true }).flatMap((entry) => {
    try {
      return entry.isDirectory() ? [entry, ...entriesBelow(join(dir, entry.name))] : [entry]
    } catch (error) {
      if (error.code === 'ENOENT') return []
      throw error
    }
  })
}

const pathOf = ({ parentPath, name }) => join(parentPath, name)

/** Of files and folders alike. */
export function pathsBelow(dir) {
  return entriesBelow(dir).map(pathOf)
}

export function filesBelow(dir) {
  return entriesBelow(dir)
    .filter((entry) => entry.isFile())
    .map(pathOf)
}
