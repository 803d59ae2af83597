import type { ParquetOptions } from '../spec.ts'
import { getMaxDefinitionLevel } from './decoders.ts'
import { damaged, unreadableColumn } from './errors.ts'
import { type Page, readPages } from './pages.ts'
import type { Chunk } from './table.ts'
import { type Convert, converterFor, NotText } from './values.ts'

const NO_PAGE: Page = { count: 0, definitionLevels: [], repetitionLevels: [], dataPage: [] }

/** A cursor over the entries of one leaf column in one row group. */
export class Leaf {
  /** The levels of the current entry. Past the last entry, both are 0. */
  definition = 0
  repetition = 0
  private readonly path: string[]
  private readonly maxDefinition: number
  private readonly convert: Convert
  private readonly pages: Iterator<Page, undefined>
  private page = NO_PAGE
  private entry = 0
  private value = 0
  /** Caches the dictionary's converted values. Objects are not cached, since a job could change them. */
  private readonly known: unknown[] = []

  constructor(
    private readonly file: string,
    private readonly chunk: Chunk,
    bytes: Buffer,
    options: ParquetOptions,
  ) {
    const { element, path } = chunk.path[chunk.path.length - 1]
    this.path = path
    this.maxDefinition = getMaxDefinitionLevel(chunk.path)
    this.convert = converterFor(element, options)
    this.pages = readPages(file, chunk, bytes)
    this.nextPage()
    this.readLevels()
  }

  /** The entry's value. */
  take(): unknown {
    const { dataPage, dictionary } = this.page
    if (this.definition !== this.maxDefinition) throw this.fault(new Error('a value is missing'))
    const stored = dataPage[this.value++]
    const value = dictionary ? this.lookUp(dictionary, stored as number) : this.converted(stored)
    this.skip()
    return value
  }

  /** Passes over an entry that stands for a null or an empty list. */
  skip(): void {
    if (this.page === NO_PAGE) throw this.fault(new Error('it ends before its row group'))
    if (++this.entry === this.page.count) this.nextPage()
    this.readLevels()
  }

  checkEnded(): void {
    if (this.page !== NO_PAGE) throw this.fault(new Error('it goes on after its row group'))
  }

  private lookUp(dictionary: ArrayLike<unknown>, index: number): unknown {
    const value = this.known[index] ?? this.converted(dictionary[index])
    if (typeof value !== 'object') this.known[index] = value
    return value
  }

  private converted(stored: unknown): unknown {
    try {
      if (stored === undefined) throw new Error('a value is missing')
      return this.convert(stored as never)
    } catch (error) {
      if (!(error instanceof NotText)) throw this.fault(error)
      throw unreadableColumn(this.file, this.path, error.message, 'write it as binary')
    }
  }

  private readLevels(): void {
    const { definitionLevels, repetitionLevels } = this.page
    this.definition = definitionLevels.length > 0 ? definitionLevels[this.entry] : 0
    this.repetition = repetitionLevels.length > 0 ? repetitionLevels[this.entry] : 0
  }

  private nextPage(): void {
    try {
      this.page = this.pages.next().value ?? NO_PAGE
    } catch (error) {
      throw this.fault(error)
    }
    this.entry = this.value = 0
  }

  private fault(error: unknown): Error {
    return damaged(
      this.file,
      `the column ${JSON.stringify(this.path.join('.'))} at byte ${this.chunk.start}`,
      error,
    )
  }
}
