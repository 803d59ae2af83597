import { withoutCompressionSuffix } from '../compression/codecs.ts'
import { InputError } from '../errors.ts'
import { type FileFormat, type OpenFile, where } from '../format.ts'
import { parseJson } from '../json-value.ts'
import { lines, readLines } from './lines.ts'
import { type Newline, TextFile, TOP_BYTES } from './text-file.ts'

function parse(line: string): unknown {
  try {
    return parseJson(line)
  } catch (error) {
    throw new Error(
      `the line is not JSON (${(error as Error).message}); 'jsonl' takes one whole value a line, ` +
        `and 'json' one that fills the file`,
    )
  }
}

function isJson(line: string): boolean {
  try {
    parseJson(line)
    return true
  } catch {
    return false
  }
}

/**
 * Whether a file that starts with `top` is one array or object, and not a value a line. The name alone does
 * not tell, since Spark calls its JSON Lines `.json`.
 */
export function isOneDocument(name: string, top: string): boolean {
  const [first, second] = top
    .trim()
    .split(/[\r\n]\s*/, 2)
    .map((line) => line.trimEnd())
  if (second !== undefined && (first === '[' || first === '{')) return true
  if (!mayBeNamedJson(name.toLowerCase())) return false
  if (first.startsWith('[')) return second === undefined || !isJson(first)
  const goesOn = first.startsWith('{') && '[{,'.includes(first.slice(-1))
  return goesOn && second !== undefined && !isJson(second)
}

/** A zip's own name need not tell that of the file in it. */
function mayBeNamedJson(name: string): boolean {
  const unpacked = withoutCompressionSuffix(name)
  return unpacked.endsWith('.json') || (name.endsWith('.zip') && !unpacked.endsWith('.jsonl'))
}

async function refuseDocument(file: OpenFile): Promise<void> {
  const { text } = await new TextFile(file, '\n').preview(TOP_BYTES)
  if (!isOneDocument(file.name, text)) return
  throw new InputError(
    `${file.name} is one JSON array or object, and 'jsonl' takes a value a line; read it as 'json'`,
  )
}

export const jsonl: FileFormat<Newline> = {
  hasLines: true,
  layouts: lines.layouts,
  async *read(piece) {
    if (piece.start === 0) await refuseDocument(piece)
    for await (const batch of readLines(piece)) {
      const filled = where(batch, (line) => line.trim() !== '')
      yield { ...filled, record: (index) => parse(filled.record(index)), text: filled.record }
    }
  },
}
