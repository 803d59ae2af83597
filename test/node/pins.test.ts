import { expect, test } from 'vitest'
import manifest from '../../package.json' with { type: 'json' }
import lockfile from '../../package-lock.json' with { type: 'json' }

// Their private parts are used in node/net/libp2p-internals.ts, node/discovery/mdns-internals.ts and storage/s3/.
const PINNED = [
  'libp2p',
  '@libp2p/mdns',
  '@libp2p/noise',
  '@libp2p/tcp',
  '@libp2p/utils',
  '@libp2p/yamux',
  '@aws-sdk/client-s3',
  '@smithy/core',
]

test.each(PINNED)('%s is pinned, and no other package brings another copy of it', (name) => {
  const copies = Object.entries(lockfile.packages).filter(([path]) => path.endsWith(`node_modules/${name}`))
  expect(copies.map(([, { version }]) => version)).toEqual([manifest.devDependencies[name]])
})
