import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { ListEntry } from '../../../storage/index.ts'
import { counted, formatBytes, formatNumber } from './format.ts'
import { Awaited, Panel, Remark, Table } from './parts.tsx'
import { usePoll } from './poll.ts'

const LISTING_MS = 2000

export function StorePage({ path }: { path: string }): VNode {
  const [offsets, setOffsets] = useState([0])
  const offset = offsets[offsets.length - 1]
  const polled = usePoll('files', { path, offset }, LISTING_MS)
  const { items = [], total = 0 } = polled.value ?? {}
  const end = offset + items.length
  const pager = items.length < total && (
    <span class="pager">
      {formatNumber(offset + 1)}–{formatNumber(end)}
      <button type="button" disabled={offset === 0} onClick={() => setOffsets(offsets.slice(0, -1))}>
        Previous
      </button>
      <button type="button" disabled={end >= total} onClick={() => setOffsets([...offsets, end])}>
        Next
      </button>
    </span>
  )
  return (
    <>
      <Crumbs path={path} />
      <Panel title={polled.value ? counted(total, 'entry', 'entries') : 'Files'} aside={pager}>
        {(!polled.value || polled.trouble) && <Awaited {...polled} />}
        {polled.value && total === 0 && <Remark>Nothing is stored here. “mrpeer fs put” adds files.</Remark>}
        {items.length > 0 && (
          <Table kind="files" heads={['Name', 'Size', 'Copies']}>
            {items.map((entry) => (
              <Row key={entry.path} {...entry} />
            ))}
          </Table>
        )}
      </Panel>
    </>
  )
}

function linkTo(path: string): string {
  return `#${new URLSearchParams({ store: path })}`
}

function Crumbs({ path }: { path: string }): VNode {
  const names = path.split('/').filter(Boolean)
  return (
    <h1 class="crumbs">
      <a href={linkTo('/')}>mr:/</a>
      {names.map((name, at) => (
        <a key={at} href={linkTo(`/${names.slice(0, at + 1).join('/')}`)}>
          <bdi>{name}</bdi>/
        </a>
      ))}
    </h1>
  )
}

function Row({ path, kind, size, copies }: ListEntry): VNode {
  const name = path.slice(path.lastIndexOf('/') + 1)
  return (
    <tr>
      <td>{kind === 'folder' ? <a href={linkTo(path)}>{name}/</a> : name}</td>
      <td>{formatBytes(size)}</td>
      <td class={copies === 0 ? 'bad' : copies === 1 ? 'warn' : undefined}>
        {copies === 0 ? 'none live' : copies}
      </td>
    </tr>
  )
}
