export { claimFolder, countDefaultFolders } from './folder.ts'
export { homeDir, PRIVATE_FOLDER } from './home.ts'
export { formatKey, isKeyGiven, loadKey, openConcealedKey } from './key.ts'
export { type RunningPeer, recordedAddresses, runningPeers } from './running.ts'
