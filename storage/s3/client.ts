// The one module that loads the AWS SDK, and itself loaded only once S3 is used.

import { S3, type S3ClientConfig } from '@aws-sdk/client-s3'
import { StorageError } from '../errors.ts'

const CONNECT_MS = 5000
const SILENCE_MS = 30_000
/** AWS redirects from it to a bucket's own region, and most other servers take it. */
const DEFAULT_REGION = 'us-east-1'

export interface Connection {
  s3: S3
  /** For messages. */
  server: string
}

/** Credentials, region and endpoint come from where the SDK always looks. */
export async function connect(): Promise<Connection> {
  // The SDK is bundled, so its notice about future versions is none of the user's business.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true'
  const { config } = new S3()
  // This is internal to @smithy/core, which package.json therefore pins. No public call tells whether the
  // environment or a profile names an endpoint. test/storage/s3/settings.test.ts fails if it changes.
  const endpoint = await config.serviceConfiguredEndpoint?.()
  // With a limit, the wait for a free socket would count as time spent connecting.
  const agent = { maxSockets: Number.POSITIVE_INFINITY }
  const settings: S3ClientConfig = {
    region: await config.region().catch(() => DEFAULT_REGION),
    followRegionRedirects: true,
    // A server of one's own seldom has a host name for each bucket.
    forcePathStyle: endpoint !== undefined && process.env.MRPEER_S3_PATH_STYLE !== 'false',
    // Many servers refuse the optional checksums, and the signature covers what is written.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    // It would cost each part a connection of its own.
    expectContinueHeader: false,
    requestHandler: {
      connectionTimeout: CONNECT_MS,
      socketTimeout: SILENCE_MS,
      httpAgent: agent,
      httpsAgent: agent,
    },
  }
  return { s3: new S3(settings), server: endpoint === undefined ? 'AWS' : originOf(endpoint) }
}

function originOf(endpoint: string): string {
  if (/^https?:\/\//i.test(endpoint) && URL.canParse(endpoint)) return new URL(endpoint).origin
  throw new StorageError('USAGE', 'the S3 endpoint is not a URL; write AWS_ENDPOINT_URL as https://host:port')
}
