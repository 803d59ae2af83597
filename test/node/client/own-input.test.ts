import { expect, test } from 'vitest'
import { abridged, checkSpared, outputsHolding } from '../../../node/client/own-input.ts'
import { sandbox } from '../../e2e/fixtures.ts'

const overwriting = (path, spared) => () => checkSpared({ path, overwrite: true }, spared)

test('an output may be replaced inside the folder that holds the job', () => {
  const box = sandbox()
  for (const name of ['_SUCCESS', 'out/_SUCCESS']) box.write(name, '')
  const spared = outputsHolding([box.write('job.ts', '')])
  expect(overwriting(box.path('out'), spared)).not.toThrow()
  expect(overwriting(box.dir, spared)).toThrow("holds the job's input")
})

test('input from very many outputs is spared by a short list', () => {
  const box = sandbox()
  const inputs = Array.from({ length: 150 }, (_, day) => box.write(`days/${day}/_SUCCESS`, ''))
  box.write('days-summed/_SUCCESS', '')
  const spared = abridged(outputsHolding(inputs))
  expect(spared).toHaveLength(1)
  for (const name of ['days/77', 'days', '.']) expect(overwriting(box.path(name), spared)).toThrow()
  expect(overwriting(box.path('days-summed'), spared)).not.toThrow()
})
