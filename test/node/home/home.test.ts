import { fork } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest'
import {
  claimFolder,
  countDefaultFolders,
  formatKey,
  loadKey,
  recordedAddresses,
  runningPeers,
} from '../../../node/home/index.ts'

let home: string

beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), 'mrpeer-home-'))
  vi.stubEnv('MRPEER_HOME', home)
  vi.stubEnv('MRPEER_KEY', undefined)
  vi.stubEnv('MRPEER_KEY_FILE', undefined)
  return () => rmSync(home, { recursive: true })
})

async function claim(dir) {
  const folder = await claimFolder(dir)
  onTestFinished(() => folder.release())
  return folder
}

async function startHolder() {
  const child = fork(new URL('holder.ts', import.meta.url), { execArgv: ['--import', 'tsx'] })
  onTestFinished(() => void child.kill('SIGKILL'))
  const [report] = await once(child, 'message')
  onTestFinished(() => void process.kill(report.taskPid))
  return { child, ...report }
}

test("what the Finder leaves behind is no peer's folder, and spoils none", async () => {
  mkdirSync(join(home, 'peers/1'), { recursive: true })
  for (const folder of ['peers', 'peers/1']) writeFileSync(join(home, folder, '.DS_Store'), '')
  expect(await countDefaultFolders()).toBe(1)
  expect((await claim(undefined)).dir).toBe(join(home, 'peers/1'))
})

describe('the key', () => {
  test('is made once, for its owner alone', () => {
    expect(() => loadKey({ create: false })).toThrow(expect.objectContaining({ code: 'NO_CLUSTER' }))
    const key = loadKey({ create: true })
    expect(key).toHaveLength(32)
    expect(loadKey({ create: false })).toEqual(key)
    expect(statSync(join(home, 'key')).mode & 0o777).toBe(0o600)
    expect(readdirSync(home)).toEqual(['key'])
  })

  test('comes from MRPEER_KEY before MRPEER_KEY_FILE before the home', () => {
    loadKey({ create: true })
    writeFileSync(join(home, 'other'), `${'AB'.repeat(32)}\r\n`)
    vi.stubEnv('MRPEER_KEY_FILE', join(home, 'other'))
    expect(formatKey(loadKey({ create: true }))).toBe('ab'.repeat(32))
    vi.stubEnv('MRPEER_KEY', 'cd'.repeat(32))
    expect(formatKey(loadKey({ create: true }))).toBe('cd'.repeat(32))
  })

  test.each(['MRPEER_KEY', 'MRPEER_KEY_FILE'])('a bad %s is named but not shown', (variable) => {
    vi.stubEnv(variable, 'hunter2')
    expect(() => loadKey({ create: true })).toThrow(variable)
    expect(() => loadKey({ create: true })).toThrow(
      expect.objectContaining({ code: 'USAGE', message: expect.not.stringContaining('hunter2') }),
    )
  })
})

describe("a peer's folder", () => {
  test('goes to one of many claimants, even on a path too long for a socket', async () => {
    const dir = join(home, 'long'.repeat(50), 'peer')
    const claims = await Promise.allSettled(Array.from({ length: 20 }, () => claim(dir)))
    expect(claims.filter(({ status }) => status === 'fulfilled')).toHaveLength(1)
    for (const { reason } of claims) if (reason) expect(reason.message).toContain('Another peer runs on')
    expect(statSync(dir).mode & 0o777).toBe(0o700)
    expect(readdirSync(dir).sort()).toEqual(['lock', 'mrpeer-folder-v1'])
  })

  test('is listed from its announcement to its release, and can then be claimed again', async () => {
    const dir = join(home, 'own')
    const folder = await claim(dir)
    expect(await runningPeers()).toEqual([])
    await folder.announce('127.0.0.1:7400')
    expect(await runningPeers()).toEqual([{ address: '127.0.0.1:7400', pid: process.pid, dir }])
    expect(recordedAddresses()).toEqual(['127.0.0.1:7400'])
    await folder.release()
    expect(recordedAddresses()).toEqual([])
    await claim(dir)
  })

  test("is dialled as a guest's only while the home has no member", async () => {
    await (await claim(join(home, 'guest'))).announce('127.0.0.1:40000', undefined, { guestId: 'guest-id' })
    expect(recordedAddresses()).toEqual(['127.0.0.1:40000'])
    await (await claim(join(home, 'member'))).announce('127.0.0.1:7400')
    expect(recordedAddresses()).toEqual(['127.0.0.1:7400'])
  })

  test.each([
    ['thesis.tex', 'is not empty'],
    ['mrpeer-folder-v2', 'another version'],
  ])('is refused untouched when it holds %s', async (name, message) => {
    const dir = join(home, 'taken')
    mkdirSync(dir)
    writeFileSync(join(dir, name), '')
    await expect(claim(dir)).rejects.toThrow(message)
    await expect(claim(join(dir, name))).rejects.toThrow('it is a file')
    expect(readdirSync(dir)).toEqual([name])
  })

  test("starts share a key and no folder, and a killed one's folder is free though its child lives", async () => {
    const holders = await Promise.all([startHolder(), startHolder(), startHolder()])
    expect(new Set(holders.map(({ key }) => key)).size).toBe(1)
    holders.sort((a, b) => a.dir.localeCompare(b.dir))
    expect(holders.map(({ dir }) => dir)).toEqual(['1', '2', '3'].map((name) => join(home, 'peers', name)))

    const [frozen, killed, well] = holders
    frozen.child.kill('SIGSTOP')
    killed.child.kill('SIGKILL')
    await once(killed.child, 'exit')
    expect((await runningPeers()).map(({ pid }) => pid)).toEqual([frozen.child.pid, well.child.pid])
    const restarts = await Promise.all([claim(), claim()])
    expect(restarts.map(({ dir }) => dir).sort()).toEqual([killed.dir, join(home, 'peers', '4')])
  })
})
