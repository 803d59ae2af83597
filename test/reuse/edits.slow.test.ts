// For a longer search: SEEDS=20 ROUNDS=25 npx vitest run test/reuse/edits

import { expect, test } from 'vitest'
import { sandbox } from '../e2e/fixtures.ts'
import { Workshop } from './edits.ts'
import { PROGRAMS } from './programs.ts'

const ROUNDS = Number(process.env.ROUNDS ?? 5)
const SEEDS = Array.from({ length: Number(process.env.SEEDS ?? 1) }, (_, seed) => seed)

test.each(SEEDS.flatMap((seed) => PROGRAMS.map((program) => [program.name, seed, program])))(
  '%s gives what a full run gives after random edits, with seed %i',
  async (_name, seed, program) => {
    const box = sandbox()
    const workshop = new Workshop(box, await box.local({ slots: 2 }), program, seed)
    for (let round = 0; round < ROUNDS; round++) await workshop.editAndCompare()
    await workshop.run(true)
    expect(workshop.reused).toBeGreaterThan(0)
  },
)
