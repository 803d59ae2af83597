// A stream of operations on the store, checked against a model.

import assert from 'node:assert/strict'
import { rmSync } from 'node:fs'

const PATHS = Array.from({ length: 8 }, (_, index) => `mr:/files/${index}`)
const REPEATS = [0, 1, 1000, 50_000]

export class Files {
  /** Each path's content, which is undefined while there is no such file. */
  model = new Map()

  constructor(rig, random) {
    this.rig = rig
    this.random = random
  }

  async step() {
    const { rig, random } = this
    const { fs } = rig.client
    const [path] = random.sample(PATHS, 1)
    const choice = random.below(4)
    if (choice < 2) {
      const content = random.id().repeat(REPEATS[random.below(REPEATS.length)])
      await this.change(path, content, () => fs.put(rig.box.write('put', content), path, { overwrite: true }))
    } else if (choice === 2 && this.model.get(path) !== undefined) {
      await this.change(path, undefined, () => fs.remove(path))
    } else {
      await this.verify(path)
    }
    rig.tally.fileOperations++
  }

  async verifyAll() {
    for (const path of PATHS) await this.verify(path)
  }

  /** An operation that a blackout cuts short has happened wholly or not at all, and a refused one not at all. */
  async change(path, content, operation) {
    const { rig } = this
    const fate = await rig.unlessBlackout(() =>
      rig.unlessFull(() => operation().then(() => 'done'), 'refused'),
    )
    if (fate === 'done' || (fate !== 'refused' && (await this.read(path)) === content))
      this.model.set(path, content)
    else await this.verify(path)
  }

  async verify(path) {
    assert.ok((await this.read(path)) === this.model.get(path), `${path} is not as it was last written`)
  }

  async read(path) {
    const { box, client } = this.rig
    rmSync(box.path('got'), { force: true })
    try {
      await this.rig.despiteBlackouts(() => client.fs.get(path, box.path('got')))
      return box.read('got')
    } catch (error) {
      if (error.code !== 'NOT_FOUND') throw error
    }
  }
}
