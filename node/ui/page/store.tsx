import type { VNode } from 'preact'
import type { FolderEntry } from '../../../storage/index.ts'
import { counted, formatBytes } from './format.ts'
import { Pager, SearchBox } from './lists.tsx'
import { Name, Path } from './names.tsx'
import { Awaited, Panel, Remark, Table } from './parts.tsx'
import { amendPlace, linkTo, usePlace } from './place.ts'
import { usePoll } from './poll.ts'

const LISTING_MS = 2000

/** Copies are shown only while the page `isLive`, since an old count says that data is safe when it may not be. */
export function StorePage({ path, isLive }: { path: string; isLive: boolean }): VNode {
  const place = usePlace()
  const [search, from] = [place.get('search') ?? '', place.get('from') ?? '']
  const polled = usePoll('files', { path, search, from }, LISTING_MS)
  const { items = [], offset = 0, total = 0, previous, next } = polled.value ?? {}
  const controls = (
    <span class="controls">
      <Pager
        offset={offset}
        shown={items.length}
        total={total}
        onPrevious={() => amendPlace({ from: previous })}
        onNext={() => amendPlace({ from: next })}
      />
      <SearchBox
        label="Search this folder"
        value={search}
        onSearch={(text) => amendPlace({ search: text, from: undefined }, { replace: true })}
      />
    </span>
  )
  const count = search ? counted(total, 'match', 'matches') : counted(total, 'entry', 'entries')
  return (
    <>
      <Crumbs path={path} />
      <Panel title={polled.value ? count : 'Files'} aside={controls}>
        {!polled.value && <Awaited {...polled} />}
        {polled.value && total === 0 && (
          <Remark>
            {search
              ? 'No name in this folder has that.'
              : 'Nothing is stored here. “mrpeer fs put” adds files.'}
          </Remark>
        )}
        {items.length > 0 && (
          <Table kind="files" heads={['Name', 'Size', 'Copies']}>
            {items.map((entry) => (
              <Row key={entry.path} entry={entry} isCurrent={isLive} />
            ))}
          </Table>
        )}
      </Panel>
    </>
  )
}

function Crumbs({ path }: { path: string }): VNode {
  const names = path.split('/').filter(Boolean)
  return (
    <h1 class="crumbs">
      <a href={linkTo({ store: '/' })}>mr:/</a>
      {names.map((name, at) => (
        <a key={at} href={linkTo({ store: `/${names.slice(0, at + 1).join('/')}` })}>
          <Path>{`${name}/`}</Path>
        </a>
      ))}
    </h1>
  )
}

function Row({ entry, isCurrent }: { entry: FolderEntry; isCurrent: boolean }): VNode {
  const { path, kind, size } = entry
  const name = <Name>{path.slice(path.lastIndexOf('/') + 1)}</Name>
  return (
    <tr>
      <td>{kind === 'folder' ? <a href={linkTo({ store: path })}>{name}/</a> : name}</td>
      <td>{formatBytes(size)}</td>
      {isCurrent ? <Copies {...entry} /> : <td class="warn">not known</td>}
    </tr>
  )
}

function Copies({ kind, copies, lostFiles }: FolderEntry): VNode {
  if (lostFiles > 0)
    return <td class="bad">{kind === 'file' ? 'none live' : `none live of ${counted(lostFiles, 'file')}`}</td>
  // A new master has not yet heard from every peer.
  if (copies === 0) return <td class="warn">being counted</td>
  return <td class={copies === 1 ? 'warn' : undefined}>{copies}</td>
}
