import type { VNode } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import type { JobSummary } from '../../../../scheduler/index.ts'
import type { AttemptLog } from '../../../client/types.ts'
import { formatNumber } from '../format.ts'
import { SearchBox } from '../lists.tsx'
import { Verbatim } from '../names.tsx'
import { Awaited, Badge, Panel, Remark } from '../parts.tsx'
import { usePoll } from '../poll.ts'

/** Each poll asks every peer. */
const LOGS_MS = 5000
/** A browser rounds the height of what it scrolls. */
const NEAR_END_PX = 4

interface LogsProps {
  job: JobSummary
  task: string
  onTask(task: string): void
}

export function Logs({ job, task, onTask }: LogsProps): VNode {
  const { id, standing, failedAttempt = '' } = job
  const polled = usePoll('logs', { id: standing?.lastRun ?? id, task, failedAttempt }, LOGS_MS)
  const { items = [], total = 0 } = polled.value ?? {}
  return (
    <Panel title="Logs" aside={<SearchBox label="Task, such as map 0" value={task} onSearch={onTask} />}>
      {!polled.value && <Awaited {...polled} />}
      {polled.value && total === 0 && (
        <Remark>No live peer has anything that {task || 'this job'} printed.</Remark>
      )}
      {items.map((log) => (
        <Log key={log.attempt} log={log} hasFailed={log.attempt === failedAttempt} isChosen={task !== ''} />
      ))}
      {total > items.length && (
        <Remark>{formatNumber(total - items.length)} more printed. Name a task.</Remark>
      )}
    </Panel>
  )
}

function Log({
  log,
  hasFailed,
  isChosen,
}: {
  log: AttemptLog
  hasFailed: boolean
  isChosen: boolean
}): VNode {
  const { attempt, task, peer, stdout, stderr } = log
  const [isOpen, setOpen] = useState(hasFailed || isChosen)
  return (
    <details open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <b>{task}</b> on {peer} <small>{attempt}</small> {hasFailed && <Badge>failed</Badge>}
      </summary>
      {stdout && <Tail text={stdout} isOpen={isOpen} />}
      {stderr && <Tail text={stderr} isOpen={isOpen} kind="stderr" />}
    </details>
  )
}

/** It opens at its end, and stays there as it grows unless the reader has scrolled up. */
function Tail({ text, isOpen, kind }: { text: string; isOpen: boolean; kind?: string }): VNode {
  const box = useRef<HTMLPreElement>(null)
  const isAtEnd = useRef(true)
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo({ top: box.current.scrollHeight })
  }, [text, isOpen])
  return (
    <pre
      ref={box}
      class={kind}
      onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) => {
        isAtEnd.current = scrollTop + clientHeight > scrollHeight - NEAR_END_PX
      }}
    >
      <Verbatim>{text}</Verbatim>
    </pre>
  )
}
