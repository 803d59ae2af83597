import { ByteWriter, encodeKey } from '../codec/index.ts'

const PLAIN_TYPES = ['string', 'number', 'bigint', 'boolean']

/** A Map in which keys are equal when the shuffle finds them so: arrays and bytes by their content. */
export class KeyMap<Value> {
  private readonly plain = new Map<unknown, Value>()
  private readonly encoded = new Map<string, Value>()
  private readonly writer = new ByteWriter()

  get size(): number {
    return this.plain.size + this.encoded.size
  }

  get(key: unknown): Value | undefined {
    return isPlain(key) ? this.plain.get(key) : this.encoded.get(this.textOf(key))
  }

  set(key: unknown, value: Value): void {
    if (isPlain(key)) this.plain.set(key, value)
    else this.encoded.set(this.textOf(key), value)
  }

  values(): Value[] {
    return [...this.plain.values(), ...this.encoded.values()]
  }

  private textOf(key: unknown): string {
    const { writer } = this
    writer.length = 0
    encodeKey(key, writer)
    return writer.bytes.toString('latin1', 0, writer.length)
  }
}

function isPlain(key: unknown): boolean {
  return typeof key === 'string' || key === null || PLAIN_TYPES.includes(typeof key)
}

/** Gives a test of whether a key is one of these. */
export function among(keys: unknown[]): (key: unknown) => boolean {
  const members = new KeyMap<true>()
  for (const key of keys) members.set(key, true)
  return (key) => members.get(key) ?? false
}
