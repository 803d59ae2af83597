// What needs no real server: how requests are addressed, and how failures are worded.

import { once } from 'node:events'
import { createServer } from 'node:http'
import { expect, it, onTestFinished } from 'vitest'
import { sandbox } from '../../e2e/fixtures.ts'
import { awsEnv, WRITER } from '../../support/aws.ts'
import { freePorts } from '../../support/ports.ts'

/** Answers every request with this error. */
async function refusing(status, fields) {
  const requests = []
  const server = createServer((request, reply) => {
    requests.push(request)
    reply.writeHead(status).end(`<Error>${fields}</Error>`)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  return { requests, port: server.address().port }
}

const run = (env, box = sandbox()) => box.cli(['run', 'wordcount', 's3://bucket/in/', '-o', 'out'], { env })

it("takes a profile's endpoint and region, puts the bucket in the path, and names the right region", async () => {
  const { requests, port } = await refusing(
    400,
    `<Code>AuthorizationHeaderMalformed</Code><Message>${WRITER.accessKeyId}</Message><Region>eu-west-3</Region>`,
  )
  const box = sandbox()
  const config = box.write(
    'config',
    `[default]\nregion = ap-east-1\nendpoint_url = http://localhost:${port}\n`,
  )
  const { code, stderr } = await run({ ...awsEnv(undefined), AWS_CONFIG_FILE: config }, box)
  expect(requests[0].url).toMatch(/^\/bucket\/?\?/)
  expect(requests[0].headers.authorization).toContain('/ap-east-1/')
  expect(stderr).toContain('set AWS_REGION to eu-west-3')
  expect(stderr).not.toContain(WRITER.accessKeyId)
  expect(code).toBe(2)
})

it('names an endpoint that does not answer', async () => {
  const endpoint = `http://127.0.0.1:${(await freePorts(1))[0]}`
  const { code, stderr } = await run(awsEnv(endpoint))
  expect(stderr).toContain(`cannot list s3://bucket/in/: no answer from ${endpoint} (ECONNREFUSED)`)
  expect(code).toBe(1)
})

it('says that there are no credentials, when the bucket is not public', async () => {
  const { port } = await refusing(403, '<Code>AccessDenied</Code>')
  const outcome = await run(awsEnv(`http://127.0.0.1:${port}`, {}))
  expect(outcome).toMatchObject({ code: 2, stderr: expect.stringContaining('no AWS credentials') })
})

it('says that the S3 endpoint is not a URL', async () => {
  const outcome = await run(awsEnv('127.0.0.1:1'))
  expect(outcome).toMatchObject({ code: 2, stderr: expect.stringContaining('the S3 endpoint is not a URL') })
})
