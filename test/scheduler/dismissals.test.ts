import { expect, test } from 'vitest'
import { dismissalOf } from '../../scheduler/dismissals.ts'
import { ReplicatedState } from '../../scheduler/state.ts'

const peer = (id, state, rest = {}) => ({ id, state, address: `${id}:7400`, incarnation: 5, ...rest })

function withDismissed(id) {
  const state = new ReplicatedState()
  state.apply({ peers: dismissalOf(peer(id, 'dead')) })
  return state
}

test('a dismissal outlasts a snapshot, and covers whatever death is told of later', () => {
  const restored = new ReplicatedState()
  restored.restore(structuredClone(withDismissed('a').snapshot()))
  const told = [4, 5, 6].map((incarnation) => peer('a', 'dead', { incarnation }))
  expect(told.map((each) => restored.dismissals.covers(each))).toEqual([true, true, true])
  expect(restored.dismissals.covers(peer('b', 'dead'))).toBe(false)
})

test('an old rumour of its life does not undo it, and its return does', () => {
  const state = withDismissed('a')
  expect(state.dismissals.due([peer('a', 'alive')])).toEqual([])
  const [command] = state.dismissals.due([peer('a', 'alive', { incarnation: 6 })])
  state.apply({ peers: command })
  expect(state.dismissals.covers(peer('a', 'dead', { incarnation: 6 }))).toBe(false)
})

test.each([
  ['dead', 'alive', true],
  ['left', 'alive', true],
  ['suspect', 'alive', false],
  ['dead', 'dead', false],
])('a peer that is %s, with another at its address that is %s, is replaced: %s', (old, fresh, isReplaced) => {
  const peers = [peer('a', old), peer('b', fresh, { address: 'a:7400' })]
  expect(new ReplicatedState().dismissals.due(peers)).toEqual(isReplaced ? [dismissalOf(peers[0])] : [])
})

test('dismissing comes to an end, though more have died at one address than the log remembers', () => {
  const state = new ReplicatedState()
  const dead = Array.from({ length: 1500 }, (_, at) => peer(`old ${at}`, 'dead', { address: 'new:7400' }))
  const peers = [...dead, peer('new', 'alive')]
  for (const command of state.dismissals.due(peers)) state.apply({ peers: command })
  expect(state.dismissals.covers(dead[0])).toBe(true)
  expect(state.dismissals.due(peers)).toEqual([])
})
