import { codeOf, messageOf, type StorageCode, StorageError } from '../errors.ts'
import { addressOf } from './address.ts'

/** What might overcome a failure. Another peer has other credentials and settings. */
export type Remedy = 'time' | 'new credentials' | 'another peer' | 'none'

export class S3Error extends StorageError {
  constructor(
    code: StorageCode,
    message: string,
    readonly remedy: Remedy,
    /** Of the server's answer, if there was one. */
    readonly status?: number,
  ) {
    super(code, message)
  }
}

/** For a `catch` that expects these answers and no others. */
export function ignoringStatus(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof S3Error && statuses.includes(error.status ?? 0))) throw error
  }
}

export interface Server {
  /** For messages. */
  name: string
  /** Why requests to it go unsigned, if they do. */
  credentialsError?: Error
}

interface SdkError extends Error {
  $metadata?: { httpStatusCode?: number }
  $response?: { headers?: Record<string, string> }
  Region?: string
}

const WHERE = 'in the environment of mrpeer run, or of every peer'
const BAD_CREDENTIALS =
  /^(InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|InvalidToken|TokenRefreshRequired)$/
const WRONG_REGION = /^(PermanentRedirect|AuthorizationHeaderMalformed|IllegalLocationConstraintException)$/
const BUSY = /^(RequestTimeout|SlowDown|InternalError|OperationAborted|ConditionalRequestConflict)$/

/** Whether the bucket is in another region. Opt-in regions say so with a 400, and the others with a 301. */
export function isMisdirected(cause: unknown): boolean {
  const { name, $metadata } = cause as SdkError
  const status = $metadata?.httpStatusCode
  if (status === 400)
    return name === 'IllegalLocationConstraintException' || regionNamedBy(cause) !== undefined
  return status === 301
}

export function regionNamedBy(cause: unknown): string | undefined {
  return (cause as SdkError).$response?.headers?.['x-amz-bucket-region']
}

/** The server's own words are left out where they may quote the access key. */
export function explain(
  cause: unknown,
  verb: string,
  name: string,
  { name: server, credentialsError }: Server,
): S3Error {
  const error = cause as SdkError
  // The SDK puts in `name` the code that the server sent, and has no class for most of those codes.
  const awsCode = error.name
  const status = error.$metadata?.httpStatusCode
  const fail = (code: StorageCode, remedy: Remedy, reason: string): S3Error =>
    new S3Error(code, `cannot ${verb} ${name}: ${reason}`, remedy, status)
  const misconfigured = (reason: string): S3Error => fail('USAGE', 'another peer', `${reason} ${WHERE}`)
  const noCredentials = (why: Error): S3Error =>
    fail(
      'USAGE',
      'new credentials',
      `no AWS credentials (${firstLine(why)}); set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, ${WHERE}`,
    )

  if (/^(Credentials|Token)ProviderError$/.test(awsCode)) return noCredentials(error)
  if (status === undefined) {
    const isNetwork = codeOf(error) !== undefined || awsCode === 'TimeoutError'
    if (!isNetwork) return misconfigured(`${firstLine(error)}; check the AWS settings`)
    const reason = `no answer from ${server} (${codeOf(error) ?? 'timed out'})`
    return fail('FAILED', 'time', `${reason}; check the network, and AWS_ENDPOINT_URL ${WHERE}`)
  }
  if (BAD_CREDENTIALS.test(awsCode))
    return fail(
      'USAGE',
      'new credentials',
      `${server} does not accept the credentials (${awsCode}); correct them ${WHERE}`,
    )
  if (WRONG_REGION.test(awsCode) || status === 301) {
    const region = error.Region ?? regionNamedBy(error) ?? "the bucket's region"
    return misconfigured(`the region is wrong (${awsCode}); set AWS_REGION to ${region}`)
  }
  if (awsCode === 'NoSuchBucket') {
    const reason = `${server} has no bucket ${addressOf(name).Bucket}; check its name, or create it`
    return new S3Error('NOT_FOUND', `cannot ${verb} ${name}: ${reason}`, 'another peer')
  }
  if (awsCode === 'InvalidObjectState') return fail('FAILED', 'none', 'it is archived; restore it first')
  if (status === 403 && credentialsError) return noCredentials(credentialsError)
  // "Unknown" is the SDK's word for an answer with no body.
  const detail = awsCode === 'Unknown' ? 'and gave no reason' : `(${awsCode}: ${firstLine(error)})`
  const answer = `${server} answered ${status} ${detail}`
  if (status === 403) return misconfigured(`${answer}; check the permissions of the credentials`)
  const isBusy = (status >= 500 && status !== 501) || status === 429 || BUSY.test(awsCode)
  return fail('FAILED', isBusy ? 'time' : 'another peer', answer)
}

function firstLine(error: Error): string {
  return messageOf(error).split('\n')[0].replace(/\.$/, '')
}
