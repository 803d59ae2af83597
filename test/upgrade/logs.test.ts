// Logs that mrpeer 0.1.0 applied end in the state that it reached, wherever a snapshot falls.

import { describe, expect, test } from 'vitest'
import { ReplicatedState } from '../../scheduler/state.ts'
import { copy, readFixture, shownToday } from './fixture.ts'

function restored(snapshot) {
  const state = new ReplicatedState()
  state.restore(copy(snapshot))
  return state
}

describe.each(readFixture('logs'))('seed $seed: $rules', ({ commands, snapshot, namespace, ended }) => {
  function expectFinal(state) {
    expect(state.namespace.snapshot()).toEqual(namespace)
    expect(state.table.ended()).toEqual(ended.map(shownToday))
  }

  test('from the start', () => {
    const state = new ReplicatedState()
    for (const command of copy(commands)) state.apply(command)
    expectFinal(state)
  })

  test("from that version's snapshot", () => {
    const state = restored(snapshot.state)
    for (const command of copy(commands.slice(snapshot.entries))) state.apply(command)
    expectFinal(state)
  })

  test('through a snapshot after every entry', () => {
    let state = new ReplicatedState()
    for (const command of copy(commands)) {
      state.apply(command)
      state = restored(state.snapshot())
    }
    expectFinal(state)
  })
})
