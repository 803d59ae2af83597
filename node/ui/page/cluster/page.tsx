import type { VNode } from 'preact'
import { censusOf } from '../../../display/census.ts'
import type { Overview } from '../../views.ts'
import { counted, formatDuration } from '../format.ts'
import { Figure, Panel } from '../parts.tsx'
import { History } from './history.tsx'
import { Jobs } from './jobs.tsx'
import { Peers } from './peers.tsx'

export function ClusterPage({ overview }: { overview: Overview }): VNode {
  return (
    <>
      <Figures {...overview} />
      <Peers {...overview} />
      {overview.master &&
        overview.problems.map((problem) => (
          <p key={problem} class="alert warn">
            {problem}
          </p>
        ))}
      <div class="columns">
        <Jobs {...overview} />
        <Panel title="History">
          <History {...overview} />
        </Panel>
      </div>
    </>
  )
}

function Figures({ master, term, masterForMs = 0, survives, peers }: Overview): VNode {
  const { members, standbys, guests, slots, busySlots } = censusOf(peers)
  const missing = members.suspect + members.dead
  const address = peers.find(({ id }) => id === master)?.address
  return (
    <div class="figures">
      <Figure label="Master" value={address ?? 'none'} tone={master ? undefined : 'bad'}>
        {master ? `term ${term}, for ${formatDuration(masterForMs)}` : 'work waits for one'}
      </Figure>
      <Figure label="Can lose" value={counted(survives, 'peer')} tone={survives > 0 ? 'good' : 'warn'}>
        {survives > 0 ? 'at once, and go on' : 'it has no margin'}
      </Figure>
      <Figure label="Peers" value={`${members.alive} alive`}>
        {master && counted(standbys, 'standby')}
        {guests > 0 && `, and ${counted(guests, 'guest')}`}
        {missing > 0 && <span class="bad">{`${master ? ', ' : ''}${missing} missing`}</span>}
      </Figure>
      <Figure label="Slots" value={master ? `${busySlots} of ${slots}` : slots}>
        {master ? 'in use' : 'their use is not known'}
      </Figure>
    </div>
  )
}
