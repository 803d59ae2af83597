// A copy of a mounted disk's image holds only what has been synced, as the disk would after a power cut.

import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, readdirSync } from 'node:fs'
import { expect, it, onTestFinished } from 'vitest'
import { sandbox } from '../e2e/fixtures.ts'

const HAS_LOOP_DISKS = existsSync('/dev/loop-control') && existsSync('/usr/sbin/mkfs.ext4')

function mount(box, image, name) {
  mkdirSync(box.path(name))
  execFileSync('mount', ['-o', 'loop', box.path(image), box.path(name)])
  onTestFinished(() => void execFileSync('umount', ['--lazy', box.path(name)]))
}

it.runIf(HAS_LOOP_DISKS)('output that was reported written is whole after a power cut', async () => {
  const box = sandbox()
  execFileSync('mkfs.ext4', ['-q', box.path('image'), '16m'])
  mount(box, 'image', 'disk')
  await box.startCluster(1)
  const input = box.write('text', 'b\nc\na\n')
  const commands = {
    local: (out) => ['run', 'sort', input, '-o', out],
    fetched: (out) => ['submit', 'sort', input, '-o', out],
    shared: (out) => ['submit', 'sort', input, '-o', `file://${out}`],
    generated: (out) => ['gen', 'text', '4k', '-o', out],
  }
  for (const [name, command] of Object.entries(commands)) {
    box.write(`disk/${name}/part-00000`, 'old\n')
    box.write(`disk/${name}/_SUCCESS`, '')
    await box.ok([...command(box.path('disk', name)), '--overwrite'])
    execFileSync('cp', [box.path('image'), box.path(`${name}.image`)])

    mount(box, `${name}.image`, name)
    const [written, survived] = [`disk/${name}`, `${name}/${name}`].map((dir) => ({
      names: readdirSync(box.path(dir)).sort(),
      text: box.parts(dir),
    }))
    expect(written.text).not.toMatch(/^(old\n)?$/)
    expect(survived, name).toEqual(written)
  }
})
