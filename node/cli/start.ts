#!/usr/bin/env node
// The entry of the command in the package. The build puts the bundle of main.ts beside it.

import { fileURLToPath } from 'node:url'
import { runWithCodeCache } from '../../jobs/process/code-cache.ts'

const bundle = fileURLToPath(new URL('command.cjs', import.meta.url))
await runWithCodeCache<typeof import('./main.ts')>(bundle).main()
