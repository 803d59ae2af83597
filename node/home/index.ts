export { claimFolder, countDefaultFolders } from './folder.ts'
export { homeDir } from './home.ts'
export { formatKey, isKeyGiven, loadKey, openConcealedKey } from './key.ts'
export { type RunningPeer, recordedAddresses, runningPeers } from './running.ts'
