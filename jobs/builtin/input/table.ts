// The input of the built-ins that read a table, with or without a header.

import { csv } from 'mrpeer'

type Params = Readonly<Record<string, string>>

function flag(params: Params, name: string): boolean | undefined {
  const value = params[name]
  if (value === undefined) return undefined
  if (value === 'true' || value === 'false') return value === 'true'
  throw new Error(`${name} is true or false: -p ${name}=false`)
}

/** What the reader cannot tell from the file is settled by a parameter with the name of its option. */
export function table(params: Params): ReturnType<typeof csv> {
  return csv({
    header: flag(params, 'header') ?? 'auto',
    quotes: flag(params, 'quotes'),
    delimiter: params.delimiter,
    decimalComma: params.decimal === ',',
    skipLines: params.skipLines === undefined ? undefined : Number(params.skipLines),
    comment: '#',
    multiline: false,
    totals: false,
    trim: true,
  })
}
