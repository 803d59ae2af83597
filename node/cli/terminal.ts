import { type Stretch, stretchesOfName, stretchesOfText } from '../display/unseen.ts'
import { codeOf } from '../errors.ts'
import { EXIT_FAILED } from './exit.ts'

/** Control characters, and the marks that reorder or break a line. */
const UNSAFE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu

/** As in JSON, each half of a surrogate pair gets an escape of its own. */
function visible(text: string): string {
  return text.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
}

/** Text of any origin as one line that a terminal only shows, and in which nothing is unseen. */
export function safeLine(text: string): string {
  return stretchesOfText(text)
    .map(({ text, isUnseen }) => (isUnseen ? visible(text) : text.replace(UNSAFE, visible)))
    .join('')
}

/** A name or a path. One that a reader could mistake for another is written as a JSON string. */
export function safeName(name: string): string {
  const parts = name.split('/').map(stretchesOfName)
  if (!name.startsWith('"') && !parts.flat().some(({ isUnseen }) => isUnseen)) return name
  const escaped = ({ text, isUnseen }: Stretch): string => {
    const json = JSON.stringify(text).slice(1, -1)
    return isUnseen ? visible(json) : json
  }
  return `"${parts.map((stretches) => stretches.map(escaped).join('')).join('/')}"`
}

/** Text of any origin that a terminal only shows, with its line ends and tabs. */
export function safeText(text: string): string {
  return text
    .replaceAll('\r\n', '\n')
    .replace(UNSAFE, (found) => ('\n\t'.includes(found) ? found : visible(found)))
}

export async function* asSafeText(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder()
  for await (const chunk of bytes) yield safeText(decoder.decode(chunk, { stream: true }))
  yield decoder.decode()
}

/** A long result that is safe already, no faster than it is read. It rejects with `EPIPE` if the reader leaves. */
export async function printAll(
  pieces: AsyncIterable<string | Uint8Array>,
  signal: AbortSignal,
): Promise<void> {
  for await (const piece of pieces) {
    signal.throwIfAborted()
    const { promise, resolve, reject } = Promise.withResolvers<void>()
    const onAbort = (): void => reject(signal.reason)
    signal.addEventListener('abort', onAbort)
    process.stdout.write(piece, (error) => (error ? reject(error) : resolve()))
    await promise.finally(() => signal.removeEventListener('abort', onAbort))
  }
}

/** A result, on stdout. */
export function print(text: string): void {
  process.stdout.write(`${safeText(text)}\n`)
}

/** A result, for people or as one line of JSON. The escapes of `safeLine` are JSON's own, and lose nothing. */
export function printResult<T>(value: T, { json }: { json?: boolean }, render: (value: T) => string): void {
  const text = json ? safeLine(JSON.stringify(value)) : render(value)
  if (text) print(text)
}

/** Progress or advice, on stderr. */
export function note(text: string): void {
  process.stderr.write(`${safeText(text)}\n`)
}

export function printError(error: unknown): void {
  const { message, stack } = Object(error) as Partial<Error>
  note(`mrpeer: ${(process.env.MRPEER_DEBUG ? stack : message) ?? error}`)
}

/** A reader such as `head` may leave early. Any other failure to write a result must not look like success. */
export function ignoreClosedOutput(): void {
  process.stderr.on('error', () => {})
  process.stdout.on('error', (error) => {
    if (codeOf(error) === 'EPIPE') return
    note(`mrpeer: Cannot write to stdout: ${error.message}`)
    process.exit(EXIT_FAILED)
  })
}

export async function flushOutput(): Promise<void> {
  for (const stream of [process.stdout, process.stderr])
    await new Promise((resolve) => stream.write('', resolve))
}
