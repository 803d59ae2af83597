import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import { formatNumber } from '../format.ts'
import { Awaited, Panel, Remark } from '../parts.tsx'
import { usePoll } from '../poll.ts'

/** Each poll asks every peer. */
const LOGS_MS = 5000

export function Logs({ id, task, onTask }: { id: string; task: string; onTask(task: string): void }): VNode {
  const polled = usePoll('logs', { id, task }, LOGS_MS)
  const { items = [], total = 0 } = polled.value ?? {}
  const [typed, setTyped] = useState(task)
  useEffect(() => setTyped(task), [task])
  const filter = (
    <input
      type="search"
      aria-label="Task"
      placeholder="A task, such as map 0"
      value={typed}
      onInput={({ currentTarget }) => setTyped(currentTarget.value)}
      onChange={({ currentTarget }) => onTask(currentTarget.value.trim())}
    />
  )
  return (
    <Panel title="Logs" aside={filter}>
      {!polled.value && <Awaited {...polled} />}
      {polled.value && total === 0 && (
        <Remark>No live peer has anything that {task || 'this job'} printed.</Remark>
      )}
      {items.map(({ attempt, task: name, peer, stdout, stderr }) => (
        <details key={attempt} open={task !== ''}>
          <summary>
            <b>{name}</b> on {peer} <small>{attempt}</small>
          </summary>
          {stdout && <pre>{stdout}</pre>}
          {stderr && <pre class="stderr">{stderr}</pre>}
        </details>
      ))}
      {total > items.length && (
        <Remark>{formatNumber(total - items.length)} more printed. Name a task.</Remark>
      )}
    </Panel>
  )
}
