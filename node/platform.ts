import { MrpeerError } from './errors.ts'

/** Peers and tasks need process groups, signals and Unix sockets. */
export function checkPlatform(platform = process.platform): void {
  if (platform !== 'win32') return
  throw new MrpeerError('USAGE', 'Windows is not supported: run mrpeer in WSL, which "wsl --install" sets up')
}
