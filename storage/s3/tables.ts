// Finds the Delta Lake, Iceberg and Hudi tables that objects belong to. The listing of the input shows the logs
// within it, so only the folders above it cost a request each.

import { mapConcurrently } from '../concurrency.ts'
import { isTable, logsShownBy, possibleTables, tableRefusal } from '../external/tables.ts'
import { addressOf, S3_SCHEME } from './address.ts'
import { ignoringStatus } from './errors.ts'
import { listPages, type Page } from './objects.ts'
import { REQUESTS_AT_ONCE } from './request.ts'

export class TableFinder {
  private readonly logs = new Set<string>()

  /** Every page of the listing of `prefix`, and of the folders in it that hold input, must be given to `note`. */
  constructor(private readonly prefix: string) {}

  note(page: Page): void {
    for (const log of pathsIn(page).flatMap(logsShownBy)) this.logs.add(log)
  }

  async refuseTables(objects: string[]): Promise<void> {
    if (objects.length === 0) return
    const tables = possibleTables(objects, `${S3_SCHEME}${addressOf(this.prefix).Bucket}/`)
    const above = [...new Set(tables.map(({ root }) => root))].filter((root) => !root.startsWith(this.prefix))
    const tooLong = new Set<string>()
    await mapConcurrently(above, REQUESTS_AT_ONCE, async (root) => {
      const pages = listPages(root, 'shallow')
      const first = await nextPage(pages)
      if (first) this.note(first)
      if (await nextPage(pages)) tooLong.add(root)
    })
    const likely = tables.filter(({ root, log }) => this.logs.has(log) || tooLong.has(root))
    await mapConcurrently(likely, REQUESTS_AT_ONCE, async (table) => {
      const page = await nextPage(listPages(table.log, 'shallow'))
      const names = page ? pathsIn(page).map((path) => path.slice(table.log.length)) : []
      if (names.length > 0 && isTable(table, names)) throw tableRefusal(table)
    })
  }
}

/** A policy may allow the input's prefix and nothing around it. */
async function nextPage(pages: AsyncGenerator<Page>): Promise<Page | undefined> {
  return (await pages.next().catch(ignoringStatus(403)))?.value
}

function pathsIn({ objects, folders }: Page): string[] {
  return [...objects.map(({ name }) => name), ...folders]
}
