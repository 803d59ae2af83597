import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'

export default defineConfig({
  resolve: { alias: { mrpeer: fileURLToPath(new URL('jobs/api/index.ts', import.meta.url)) } },
  test: {
    include: ['test/**/*.test.ts'],
    // Tests wait for conditions, so a time limit only has to catch a hang.
    testTimeout: 180_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 60_000, interval: 25 } },
  },
})
