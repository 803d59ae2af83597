// The one module that loads the AWS SDK, and itself loaded only once S3 is used.

import { S3, type S3ClientConfig } from '@aws-sdk/client-s3'
import {
  loadConfig,
  loadSharedConfigFiles,
  NODE_REGION_CONFIG_FILE_OPTIONS,
  NODE_REGION_CONFIG_OPTIONS,
} from '@smithy/core/config'
import { StorageError } from '../errors.ts'
import { isMisdirected, regionNamedBy, type Server } from './errors.ts'

const CONNECT_MS = 5000
const SILENCE_MS = 30_000
/** AWS answers there with a bucket's own region, and most other servers take it. */
const DEFAULT_REGION = 'us-east-1'

/** The SDK wants credentials even for a request that it does not sign. */
const UNSIGNED: S3ClientConfig = {
  credentials: { accessKeyId: '', secretAccessKey: '' },
  signer: { sign: async (request) => request },
}

/** One reading of the settings, with a client for each bucket that turned out to be in another region. */
export class Connection {
  private readonly elsewhere = new Map<string, S3>()

  constructor(
    readonly server: Server,
    private readonly settings: S3ClientConfig,
    private readonly home: S3 = new S3(settings),
  ) {}

  /** The SDK's `followRegionRedirects` would pay for a redirect on every request, and misses an opt-in region's 400 to a HEAD. */
  async send<Reply>(bucket: string, call: (s3: S3) => Promise<Reply>): Promise<Reply> {
    const s3 = this.elsewhere.get(bucket) ?? this.home
    try {
      return await call(s3)
    } catch (error) {
      if (!isMisdirected(error)) throw error
      const region =
        regionNamedBy(error) ??
        (await s3.headBucket({ Bucket: bucket }).then(({ BucketRegion }) => BucketRegion, regionNamedBy))
      if (!region || region === (await s3.config.region())) throw error
      const regional = new S3({ ...this.settings, region })
      this.elsewhere.set(bucket, regional)
      return call(regional)
    }
  }
}

/** Credentials, region and endpoint come from where the SDK always looks. */
export async function connect(): Promise<Connection> {
  // The SDK is bundled, so its notice about future versions is none of the user's business.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true'
  // The SDK keeps the text of ~/.aws for the life of the process. This replaces it, so rotated credentials are seen.
  await loadSharedConfigFiles({ ignoreCache: true })
  const { config } = new S3()
  // This is internal to @smithy/core, which package.json therefore pins. No public call tells whether the
  // environment or a profile names an endpoint. test/storage/s3/settings.test.ts fails if it changes.
  const endpoint = await config.serviceConfiguredEndpoint?.()
  const name = endpoint === undefined ? 'AWS' : originOf(endpoint)
  // The SDK's last resort is the instance metadata, whose region says nothing about a server of one's own.
  const region =
    endpoint === undefined
      ? config.region
      : loadConfig(
          { ...NODE_REGION_CONFIG_OPTIONS, default: DEFAULT_REGION },
          NODE_REGION_CONFIG_FILE_OPTIONS,
        )
  // With a limit, the wait for a free socket would count as time spent connecting.
  const agent = { maxSockets: Number.POSITIVE_INFINITY }
  const settings: S3ClientConfig = {
    region: await region().catch(() => DEFAULT_REGION),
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
  const s3 = new S3(settings)
  try {
    await s3.config.credentials()
    return new Connection({ name }, settings, s3)
  } catch (error) {
    // A public bucket needs none. Any other will refuse, and that error then tells why there were none.
    return new Connection({ name, credentialsError: error as Error }, { ...settings, ...UNSIGNED })
  }
}

function originOf(endpoint: string): string {
  if (/^https?:\/\//i.test(endpoint) && URL.canParse(endpoint)) return new URL(endpoint).origin
  throw new StorageError('USAGE', 'the S3 endpoint is not a URL; write AWS_ENDPOINT_URL as https://host:port')
}
