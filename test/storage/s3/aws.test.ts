// What AWS does and SeaweedFS does not, against a mock.

import { readFileSync } from 'node:fs'
import { buffer } from 'node:stream/consumers'
import { afterEach, beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest'
import { sandbox } from '../../e2e/fixtures.ts'
import { useAws, WRITER } from '../../support/aws.ts'
import { MockAws } from './mock-aws.ts'

let aws
let s3

beforeEach(async () => {
  aws = new MockAws()
  await aws.start()
  useAws(aws.endpoint)
  // A process keeps its connection, and each test has settings of its own.
  vi.resetModules()
  s3 = {
    ...(await import('../../../storage/s3/list.ts')),
    ...(await import('../../../storage/s3/objects.ts')),
    ...(await import('../../../storage/s3/output.ts')),
  }
})
afterEach(() => {
  aws.close()
  vi.unstubAllEnvs()
})

/** A job whose attempts have uploaded a part for each text. */
async function gathered(job, texts, path = 's3://b/out') {
  const box = sandbox()
  const output = new s3.S3Output({ path, overwrite: true, staging: `.mrpeer-${job}` })
  await output.check()
  await output.open()
  const names = texts.map((_, at) => `part-${at}`)
  for (const [at, name] of names.entries()) box.write(name, texts[at])
  const winners = (await output.upload(box.dir, names)).map((upload, at) => [names[at], upload])
  const publish = () => output.publish(winners)
  return { publish, finish: () => publish().finally(() => output.clear()) }
}

const write = async (job, texts, path) => (await gathered(job, texts, path)).finish()

function expectOutput(job, texts) {
  const parts = Object.fromEntries(texts.map((text, at) => [`out/part-${at}`, text]))
  expect(aws.texts()).toEqual({ ...parts, 'out/_SUCCESS': `{"version":1,"job":"${job}"}\n` })
  expect([...aws.uploads.values()]).toEqual([])
}

async function read(pattern) {
  const objects = await s3.listObjects(pattern)
  return Promise.all(objects.map(async (object) => String(await buffer(s3.readObject(object)))))
}

function dropCredentials() {
  vi.stubEnv('AWS_ACCESS_KEY_ID', undefined)
  vi.stubEnv('AWS_SECRET_ACCESS_KEY', undefined)
}

/** Gives a function that writes another access key to the credentials file. */
function useCredentialsFile(first) {
  const box = sandbox()
  const rotate = (key) =>
    box.write('credentials', `[default]\naws_access_key_id = ${key}\naws_secret_access_key = s\n`)
  dropCredentials()
  vi.stubEnv('AWS_SHARED_CREDENTIALS_FILE', rotate(first))
  return rotate
}

describe('replacing partitions', () => {
  async function staged(job, names) {
    const box = sandbox()
    const target = { path: 's3://b/out', overwrite: false, overwritePartitions: true }
    const output = new s3.S3Output({ ...target, staging: `.mrpeer-${job}` })
    await output.check()
    await output.open()
    for (const name of names) box.write(name, job)
    const winners = (await output.upload(box.dir, names)).map((upload, at) => [names[at], upload])
    return { output, winners, finish: () => output.publish(winners).finally(() => output.clear()) }
  }
  const replace = async (job, names) => (await staged(job, names)).finish()

  it('removes old objects only there, and none for another layout', async () => {
    await replace('a', ['d=1/c=x/part-0', 'd=1/c=x/part-1', 'd=2/c=x/part-0', '_map-00001-log'])
    await replace('b', ['d=1/c=x/part-0'])
    await expect(replace('c', ['d=1/part-0'])).rejects.toThrow('does not fit')
    expect(aws.texts()).toEqual({
      'out/_SUCCESS': '{"version":1,"job":"b","keptPartitions":true}\n',
      'out/d=1/c=x/part-0': 'b',
      'out/d=2/c=x/part-0': 'a',
    })
    expect([...aws.uploads.values()]).toEqual([])
    const { recordReader } = await import('../../../node/client/records.ts')
    const lines = []
    for await (const line of recordReader()('s3://b/out/d=2')) lines.push(line)
    expect(lines).toEqual(['a'])
  })

  it('has a deposed master leave the parts that a later job kept', async () => {
    const { Claim } = await import('../../../storage/s3/claim.ts')
    const { Publication } = await import('../../../storage/s3/publish.ts')
    const { output, winners } = await staged('a', ['d=1/part-0'])
    const claim = new Claim({ path: 's3://b/out', overwrite: true, staging: '.mrpeer-a' })
    const deposed = new Publication(claim, [{ name: 's3://b/out/d=1/part-0', ...winners[0][1] }])
    await deposed.run()
    await output.clear()
    await replace('b', ['d=2/part-0'])
    await expect(deposed.run()).rejects.toThrow('another job has taken')
    expect(await read('s3://b/out')).toEqual(['a', 'b'])
  })

  it('gives way to a job that is publishing, and refuses what one has left in pieces', async () => {
    const first = await staged('a', ['d=1/part-0'])
    await first.output.publish(first.winners)
    await expect(replace('b', ['d=2/part-0'])).rejects.toThrow('another job is publishing')
    await first.output.clear()
    expect(await read('s3://b/out')).toEqual(['a'])
    await s3.removeObject(await s3.headObject('s3://b/out/_SUCCESS'))
    await expect(replace('c', ['d=2/part-0'])).rejects.toThrow('may not be whole')
  })
})

describe('credentials', () => {
  it('are read again once they have been rotated', async () => {
    const rotate = useCredentialsFile('first')
    aws.put('in', 'text')
    expect(await read('s3://b/in')).toEqual(['text'])
    aws.expiredKeys.add('first')
    rotate('second')
    expect(await read('s3://b/in')).toEqual(['text'])
  })

  it('that expire while publishing are waited for', async () => {
    const rotate = useCredentialsFile('first')
    await write('old', ['1', '2', '3'])
    const job = await gathered('a', ['4', '5', '6'])
    aws.onAccepted = (line) => void (/^POST \S+part-0/.test(line) && aws.expiredKeys.add('first'))
    const finishing = job.finish()
    await expect.poll(() => aws.expiredKeys.size).toBe(1)
    // The look at _SUCCESS is the last request of a try that has failed.
    await expect.poll(() => aws.seen.some((line) => line.startsWith('GET /b/out/_SUCCESS'))).toBe(true)
    rotate('second')
    await finishing
    expectOutput('a', ['4', '5', '6'])
  })

  it('that have expired are named as the cause, though a HEAD gives none', async () => {
    aws.expiredKeys.add(WRITER.accessKeyId)
    await expect(s3.headObject('s3://b/in')).rejects.toThrow('does not accept the credentials (ExpiredToken)')
  })

  it('are not needed to read a public bucket', async () => {
    dropCredentials()
    aws.isPublic = true
    aws.put('in/a', 'text')
    expect(await read('s3://b/in')).toEqual(['text'])
    await expect(write('a', ['1'])).rejects.toThrow('cannot write s3://b/out: no AWS credentials')
  })

  it('may be limited to one folder', async () => {
    aws.allowed = 'out/'
    await write('old', ['1', '2'])
    await write('a', ['3'])
    expectOutput('a', ['3'])
    expect(await read('s3://b/out')).toEqual(['3'])
    await expect(read('s3://b/other')).rejects.toThrow('403 (AccessDenied')
  })
})

describe("a losing job's Complete that is in flight", () => {
  it.each([
    ['a key that was empty', [], 'part-0'],
    ['a key of the old output', ['old', 'old'], 'part-0'],
    ['a key that the winner removes', ['old', 'old'], 'part-1'],
    ['a key that only the loser writes', [], 'part-1'],
    ['_SUCCESS', [], '_SUCCESS'],
  ])('leaves nothing at %s', async (_, old, key) => {
    if (old.length > 0) await write('old', old)
    const loser = await gathered('a', ['a', 'a'])
    const held = aws.hold(new RegExp(`^POST \\S+${key}\\?uploadId`))
    const losing = loser.finish().catch((error) => error)
    await held.reached
    for (const other of ['part-0', 'part-1'].filter((name) => name !== key))
      await expect.poll(() => aws.texts()[`out/${other}`]).toBe('a')
    await write('b', ['b'])
    held.release()
    expect(await losing).toMatchObject({ remedy: 'none' })
    expectOutput('b', ['b'])
  })

  it('is removed by the winner if it lands just before _SUCCESS', async () => {
    const winner = await gathered('b', ['b'])
    const stray = { metadata: { 'x-amz-meta-mrpeer-job': 'a' } }
    aws.onAccepted = (line) =>
      void (/^POST \S+_SUCCESS\?uploadId/.test(line) && aws.put('out/part-1', 'a', stray))
    await winner.finish()
    expectOutput('b', ['b'])
  })
})

it.each([
  ['opens its tombstone', /^POST \S+part-1\?uploads/],
  ['writes its tombstone', /^PUT \S+part-1/],
  ['deletes', /^DELETE \/b\/out\/part-1\?x-id=DeleteObject/],
])('a master that is frozen as it %s spares the same bytes of a later job', async (_, request) => {
  await write('old', ['1', 'same'])
  const job = await gathered('a', ['2'])
  const held = aws.hold(request)
  const frozen = job.publish().catch(() => {})
  await held.reached
  await job.finish()
  await write('b', ['3', 'same'])
  held.release()
  await frozen
  expectOutput('b', ['3', 'same'])
})

describe("a loser's write in flight, at a part that the winner writes with the old bytes", () => {
  async function heldLoser(texts) {
    await write('old', ['old', 'same'])
    const loser = await gathered('a', texts)
    const held = aws.hold(/^POST \S+part-1\?uploadId/)
    const losing = loser.finish().catch((error) => error)
    await held.reached
    if (texts.length > 1) await expect.poll(() => aws.texts()['out/part-0']).toBe('a')
    return async () => {
      held.release()
      expect(await losing).toMatchObject({ remedy: 'none' })
    }
  }

  it('leaves the output whole if it has those bytes too', async () => {
    const land = await heldLoser(['a', 'same'])
    await write('b', ['b', 'same'])
    await land()
    expectOutput('b', ['b', 'same'])
  })

  describe.each([
    ['other bytes', ['a', 'other']],
    ['a tombstone', ['a']],
  ])('with %s', (_, texts) => {
    it('withdraws _SUCCESS if it lands after it', async () => {
      const land = await heldLoser(texts)
      await write('b', ['b', 'same'])
      await land()
      expect(aws.objects.has('out/_SUCCESS')).toBe(false)
    })

    it('fails the winner if it lands before _SUCCESS', async () => {
      const land = await heldLoser(texts)
      const held = aws.hold(/^POST \S+_SUCCESS\?uploadId/)
      const winning = write('b', ['b', 'same']).catch((error) => error)
      await held.reached
      await land()
      held.release()
      expect((await winning).message).toContain('out/part-1 was aborted or overwritten')
      expect(aws.objects.has('out/_SUCCESS')).toBe(false)
    })
  })
})

describe('a later output below the prefix', () => {
  const NESTED = 's3://b/out/summary'
  const BOTH = ['out/_SUCCESS', 'out/part-0', 'out/summary/_SUCCESS', 'out/summary/part-0']
  const keys = () => [...aws.objects.keys()].sort()

  it.each([
    ['checks its claim', /^GET \S+\.claim/],
    ['completes a part', /^POST \S+part-0\?uploadId/],
    ['writes _SUCCESS', /^PUT \S+_SUCCESS/],
  ])('is spared by a master that was frozen as it %s', async (_, request) => {
    const job = await gathered('a', ['a'])
    const held = aws.hold(request)
    const frozen = job.publish().catch(() => {})
    await held.reached
    await job.finish()
    await write('b', ['b'], NESTED)
    held.release()
    await frozen
    expect(keys()).toEqual(BOTH)
  })

  it('is spared while the claim is still held, whether it is half published or whole', async () => {
    const job = await gathered('a', ['a'])
    await job.publish()
    const held = aws.hold(/^POST \S+summary\/_SUCCESS\?uploads/)
    const later = write('b', ['b'], NESTED)
    await held.reached
    await job.publish()
    held.release()
    await later
    await job.finish()
    expect(keys()).toEqual(BOTH)
  })
})

it('writes to a bucket with Object Lock', async () => {
  aws.hasObjectLock = true
  await write('a', ['1', ''])
  expectOutput('a', ['1', ''])
})

it.each([false, true])('finds a bucket in another region, once (opt-in: %s)', async (isOptIn) => {
  Object.assign(aws, { region: 'af-south-1', isOptIn })
  aws.put('in', 'text')
  expect(await read('s3://b/in')).toEqual(['text'])
  aws.seen = []
  expect(await read('s3://b/in')).toEqual(['text'])
  expect(aws.seen).toHaveLength(2)
})

it.each(['GLACIER', 'DEEP_ARCHIVE', 'INTELLIGENT_TIERING'])(
  'lists an object in %s only if it can be read',
  async (storageClass) => {
    aws.put('in/a', 'restored', { storageClass })
    expect(await read('s3://b/in')).toEqual(['restored'])
    aws.put('in/b', 'cold', { storageClass, isArchived: true })
    for (const pattern of ['s3://b/in', 's3://b/in/b', 's3://b/i*/*'])
      await expect(s3.listObjects(pattern)).rejects.toThrow('s3://b/in/b: it is archived; restore it first')
  },
)

it('asks the instance metadata for no region when it has an endpoint', async () => {
  const metadata = new MockAws()
  await metadata.start()
  onTestFinished(() => metadata.close())
  vi.stubEnv('AWS_EC2_METADATA_SERVICE_ENDPOINT', metadata.endpoint)
  vi.stubEnv('AWS_EC2_METADATA_DISABLED', undefined)
  aws.put('in', 'text')
  expect(await read('s3://b/in')).toEqual(['text'])
  expect(metadata.seen).toEqual([])
})

it('pins the SDK to releases that run on Node 20', () => {
  const { packages } = JSON.parse(
    readFileSync(new URL('../../../package-lock.json', import.meta.url), 'utf8'),
  )
  for (const name of ['@aws-sdk/client-s3', '@smithy/core'])
    expect(packages[''].devDependencies[name]).toBe(packages[`node_modules/${name}`].version)
  const sdk = Object.keys(packages).filter((path) => /@(aws|aws-sdk|smithy)\//.test(path))
  const oldestNode = (path) => Number(/\d+/.exec(packages[path].engines?.node ?? '0')[0])
  expect(sdk.filter((path) => oldestNode(path) > 20)).toEqual([])
})
