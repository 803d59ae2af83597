import { serialize } from 'node:v8'

/** A job's files and its plan each travel whole, in a message of at most 64 MiB that may hold more. */
const MAX_DESCRIPTION_MIB = 24

/** Says by how much a job's description is too large, if it is. */
export function excessOf(description: object): string | undefined {
  const mib = Math.ceil(serialize(description).length / 2 ** 20)
  return mib > MAX_DESCRIPTION_MIB ? `${mib} MiB, and the limit is ${MAX_DESCRIPTION_MIB}` : undefined
}
