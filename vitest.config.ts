import { availableParallelism } from 'node:os'
import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'

/** Needs root or a program besides Node. */
const FULL = 'test/full/**/*.test.ts'
/** Needs only Node, but would keep `npm test` from being quick. */
const SLOW = 'test/**/*.slow.test.ts'

export default defineConfig({
  resolve: { alias: { mrpeer: fileURLToPath(new URL('jobs/api/index.ts', import.meta.url)) } },
  test: {
    projects: [
      { extends: true, test: { name: 'quick', include: ['test/**/*.test.ts'], exclude: [FULL, SLOW] } },
      { extends: true, test: { name: 'slow', include: [SLOW], exclude: [FULL] } },
      { extends: true, test: { name: 'full', include: [FULL] } },
    ],
    // Most tests wait on real processes, so even two cores have room for two files at a time.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    // Tests wait for conditions, so a time limit only has to catch a hang.
    testTimeout: 180_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 60_000, interval: 25 } },
  },
})
