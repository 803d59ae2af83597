// A folder's names in order, so that one page of a large folder can be found without sorting it again.

export interface PageQuery {
  /** The page begins at the first name that is not before this one, so a new file does not move later pages. */
  from: string
  /** Only names that hold this text count, whatever their case. */
  search: string
  limit: number
}

export interface Page<Item> {
  items: Item[]
  /** How many items come before this page. */
  offset: number
  total: number
  /** The `from` of the pages on either side. It is empty for the first page, and where there is no page. */
  previous: string
  next: string
}

export class NameIndex {
  private sorted: string[] = []
  /** The names that have come or gone since `sorted` was made. */
  private readonly changed: Set<string>
  private lastSearch?: { search: string; matches: string[] }

  constructor(private readonly children: ReadonlyMap<string, unknown>) {
    this.changed = new Set(children.keys())
  }

  /** Whether so much has changed that a new index would cost no more than this one. */
  get isSpent(): boolean {
    return this.changed.size > this.sorted.length
  }

  noteChange(name: string): void {
    this.changed.add(name)
  }

  page({ from, search, limit }: PageQuery): Page<string> {
    const names = this.matching(search)
    const start = countBefore(names, from)
    // Past the end, as when the page's files have been removed, the last page is the nearest.
    const offset = start < names.length ? start : Math.max(0, names.length - limit)
    return {
      items: names.slice(offset, offset + limit),
      offset,
      total: names.length,
      previous: offset > limit ? names[offset - limit] : '',
      next: names[offset + limit] ?? '',
    }
  }

  private matching(search: string): string[] {
    if (this.changed.size > 0) this.catchUp()
    if (search === '') return this.sorted
    if (this.lastSearch?.search !== search) {
      const wanted = folded(search)
      this.lastSearch = { search, matches: this.sorted.filter((name) => folded(name).includes(wanted)) }
    }
    return this.lastSearch.matches
  }

  /** The sort takes linear time when all but a few names are in order already. */
  private catchUp(): void {
    const kept = this.sorted.filter((name) => !this.changed.has(name))
    const added = [...this.changed].filter((name) => this.children.has(name))
    this.sorted = kept.concat(added).sort()
    this.changed.clear()
    this.lastSearch = undefined
  }
}

/** A Mac may name a file with a letter and a separate accent, where a keyboard gives one character. */
function folded(text: string): string {
  return text.normalize().toLowerCase()
}

function countBefore(sorted: string[], name: string): number {
  let [low, high] = [0, sorted.length]
  while (low < high) {
    const middle = (low + high) >> 1
    if (sorted[middle] < name) low = middle + 1
    else high = middle
  }
  return low
}
