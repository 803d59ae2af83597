// The entry of a task process in the package. The build puts the bundle of main.ts beside it.

import './default-flags.ts'
import { fileURLToPath } from 'node:url'
import { runWithCodeCache } from './code-cache.ts'

runWithCodeCache(fileURLToPath(new URL('engine.cjs', import.meta.url)))
