// The sink for each kind of output. Those for the store and S3 are thin, since storage/ does their work.

import { join } from 'node:path'
import {
  codeOf,
  mayReplace,
  messageOf,
  type PendingObject,
  parseLocation,
  S3Output,
  SUCCESS_FILE,
  taken,
  unmarked,
  unwrap,
} from '../../storage/index.ts'
import { NoRoom } from '../errors.ts'
import { folderSink } from './folder-sink.ts'
import { isWithin, type OutputTarget, overwritesInput, type Sink, stagingNameOf } from './sink.ts'

const SINKS: Record<OutputTarget['kind'], (output: OutputTarget) => Sink> = {
  folder: folderSink,
  s3: s3Sink,
  store: storeSink,
  fetch: storeSink,
}

export function sinkOf(output: OutputTarget): Sink {
  return SINKS[output.kind](output)
}

function storeSink(output: OutputTarget): Sink {
  const isReplaced = (name: string): boolean => {
    const { kind, path } = parseLocation(name)
    return kind === 'store' && isWithin(path, output.path)
  }
  return {
    async check(files, _typed, namespace) {
      // Output that waits to be fetched is named for its job, and `overwrite` is about where it is fetched to.
      if (output.kind === 'fetch') return
      // A job may replace the very partitions that it reads, since its input is pinned.
      const input = output.overwrite && files.find(({ name }) => isReplaced(name))
      if (input) throw overwritesInput(output, input.name)
      const name = output.name ?? output.path
      const old =
        output.isPartitioned || output.overwritePartitions ? namespace.files(output.path) : undefined
      const paths = old?.ok ? old.value.map(([path]) => path) : []
      if (paths.length > 0 && !mayReplace(output)) throw taken(name, output)
      const isFolder = paths.some((path) => path !== '')
      if (output.overwritePartitions && isFolder && !paths.includes(SUCCESS_FILE)) throw unmarked(name)
      unwrap(namespace.canReserve(output.path, mayReplace(output)))
    },

    async deliver(dir, names, { store, owner, signal }) {
      const paths = names.map((name) => join(dir, name))
      const stored = await store.write(owner, paths, signal).catch(rethrowFromStore)
      return names.map((name, at) => ({ name, stored: stored[at] }))
    },
  }
}

/** The store has already tried every peer when it says that there is no room. */
export function rethrowFromStore(error: unknown): never {
  throw codeOf(error) === 'DISK' ? new NoRoom(messageOf(error)) : error
}

/** Attempts leave multipart uploads open at the final keys, and publishing completes those of the winners. */
function s3Sink(output: OutputTarget): Sink {
  const s3 = new S3Output({ ...output, staging: stagingNameOf(output) })
  return {
    async check(files, typed) {
      await s3.check()
      const input = [...files.map(({ name }) => name), ...typed].find((name) => isWithin(name, output.path))
      if (input) throw overwritesInput(output, input)
    },

    async deliver(dir, names, { signal }) {
      const uploads = await s3.upload(dir, names, signal)
      return names.map((name, at) => ({ name, upload: uploads[at] }))
    },

    staging: {
      open: () => s3.open(),
      publish: (shares, signal) =>
        s3.publish(
          shares.flatMap(({ files }) => files).map(({ name, upload }) => [name, upload as PendingObject]),
          signal,
        ),
      clear: () => s3.clear(),
    },
  }
}
