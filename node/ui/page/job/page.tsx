import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import type { JobSummary } from '../../../../scheduler/index.ts'
import { formatNumber, formatTime } from '../format.ts'
import { Name, Path, Verbatim } from '../names.tsx'
import { Awaited, Badge, Panel, Remark, Table } from '../parts.tsx'
import { linkTo } from '../place.ts'
import { usePoll } from '../poll.ts'
import { Attempts } from './attempts.tsx'
import { Inputs } from './inputs.tsx'
import { Logs } from './logs.tsx'
import { PartitionSizes } from './partitions.tsx'
import { Progress } from './progress.tsx'
import { Rates } from './rates.tsx'
import { Statuses } from './statuses.tsx'
import { Skewed } from './step.tsx'
import { Steps } from './steps.tsx'

const RUNNING_MS = 500
const ENDED_MS = 5000

export function JobPage({ id }: { id: string }): VNode {
  const [hasEnded, setEnded] = useState(false)
  const polled = usePoll('job', { id }, hasEnded ? ENDED_MS : RUNNING_MS)
  useEffect(() => setEnded(polled.value?.job.endedAt !== undefined), [polled.value])
  const [task, setTask] = useState('')
  if (!polled.value) return <Awaited {...polled} />

  const { job, story, nowMs } = polled.value
  const period = { startMs: job.submittedAt, endMs: Math.max(job.endedAt ?? nowMs, job.submittedAt + 1) }
  return (
    <>
      <div class="title">
        <h1>
          <Name>{job.name}</Name>
        </h1>
        <Badge>{job.waitingFor ? 'blocked' : job.state}</Badge>
        <small>
          {job.id} · submitted {formatTime(job.submittedAt)}
          {job.output.name && (
            <>
              {' · to '}
              <Path>{job.output.name}</Path>
            </>
          )}
        </small>
      </div>
      {job.waitingFor && (
        <p class="alert warn">
          It is waiting: <Verbatim>{job.waitingFor}</Verbatim>
        </p>
      )}
      <Series {...job} />
      {job.error && (
        <pre class="alert bad">
          <Verbatim>{job.error}</Verbatim>
        </pre>
      )}
      <Progress {...polled.value} />
      <Statuses {...job} />
      {job.pipeline && <Steps job={job} pipeline={job.pipeline} nowMs={nowMs} />}
      {job.skew && (
        <div class="panel">
          <Skewed skew={job.skew} />
        </div>
      )}
      {story ? (
        <>
          <Attempts story={story} period={period} onTask={setTask} />
          {(job.endedAt === undefined || story.flow.input.some((bytes) => bytes > 0)) && (
            <div class="columns">
              <Rates flow={story.flow} period={period} />
              {!job.pipeline && (
                <PartitionSizes
                  partitions={story.partitions}
                  total={job.reduces.total}
                  skew={job.skew}
                  hasEnded={job.endedAt !== undefined}
                />
              )}
            </div>
          )}
        </>
      ) : (
        !job.standing && <Remark>This job’s timeline is no longer kept.</Remark>
      )}
      {job.skipped.length > 0 && <Skipped {...job} />}
      <div class="columns">
        <Logs job={job} task={task} onTask={setTask} />
        <Counters {...job} />
      </div>
      <Inputs {...polled.value} />
    </>
  )
}

function Series({ id, run, standing, error }: JobSummary): VNode | null {
  if (run)
    return (
      <Remark>
        Run {run.number} of <a href={`#job=${run.of}`}>{run.of}</a>.
      </Remark>
    )
  if (!standing) return null
  const { schedule, timeZone, lastRun, succeededAt } = standing
  return (
    <Remark>
      It runs {schedule ? `at ${schedule} (${timeZone})` : 'whenever its input changes'}.
      {succeededAt !== undefined && ` The output is from ${formatTime(succeededAt)}.`}
      {lastRun && (
        <>
          {' '}
          Below is <a href={`#job=${lastRun}`}>its last run</a>
          {error ? ', which failed.' : '.'}
        </>
      )}{' '}
      <a href={linkTo({ search: id })}>List its runs</a>
    </Remark>
  )
}

function Counters({ counters, endedAt }: JobSummary): VNode {
  return (
    <Panel title="Counters">
      {counters.length === 0 ? (
        <Remark>{endedAt === undefined ? 'None yet.' : 'None. Only tasks that finish are counted.'}</Remark>
      ) : (
        <Table kind="counters" heads={['Name', 'Value']}>
          {counters
            .toSorted(([a], [b]) => a.localeCompare(b))
            .map(([name, value]) => (
              <tr key={name}>
                <td>
                  <Name>{name}</Name>
                </td>
                <td>{formatNumber(value)}</td>
              </tr>
            ))}
        </Table>
      )}
    </Panel>
  )
}

function Skipped({ id, skipped, counters }: JobSummary): VNode {
  const total = new Map(counters).get('mrpeer.skipped.records') ?? 0
  return (
    <Panel title="Skipped records">
      <Table kind="skipped" heads={['Task', 'Record', 'Reason']}>
        {skipped.map(({ task, file = 'input', offset, key, item = '', reason }, at) => (
          <tr key={at}>
            <td>{task}</td>
            <td>
              {key || item ? (
                <>
                  {key ? 'key' : 'item'} <Name>{key || item}</Name>
                </>
              ) : (
                <>
                  <Path>{file}</Path>, at byte {offset}
                </>
              )}
            </td>
            <td>
              <Verbatim>{reason}</Verbatim>
            </td>
          </tr>
        ))}
      </Table>
      {total > skipped.length && (
        <Remark>
          “mrpeer job {id} --json” has all {formatNumber(total)}.
        </Remark>
      )}
    </Panel>
  )
}
