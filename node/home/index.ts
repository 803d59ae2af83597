export { claimFolder, type PeerFolder } from './folder.ts'
export { homeDir } from './home.ts'
export { formatKey, loadKey } from './key.ts'
export { type RunningPeer, recordedAddresses, runningPeers } from './running.ts'
