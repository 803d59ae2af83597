// npm's `prepare` step, in plain JavaScript because nothing may be installed yet.
// To install from git, npm runs `npm install` in a clone and then packs it, and both come here.

import { execSync } from 'node:child_process'
import { existsSync, readdirSync, realpathSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'

const { _PACOTE_NO_PREPARE_, INIT_CWD, npm_config_global_prefix } = process.env
const isHere = (path) => existsSync(path) && realpathSync(path) === process.cwd()

/**
 * That inner install inherits --global. It then moves aside the folder that the outer one is filling, and
 * puts in its place a link to the clone, which is about to be deleted.
 */
function undoGlobalLink() {
  const modules = join(npm_config_global_prefix, 'lib/node_modules')
  const installed = join(modules, 'mrpeer')
  if (!isHere(installed)) return
  rmSync(installed)
  const movedAside = readdirSync(modules).find((name) => name.startsWith('.mrpeer-'))
  if (movedAside) renameSync(join(modules, movedAside), installed)
}

// The build prints to stderr, since stdout is where `npm pack` names its tarball.
if (_PACOTE_NO_PREPARE_ && isHere(INIT_CWD)) undoGlobalLink()
else execSync('npm run --silent build', { stdio: ['ignore', process.stderr, 'inherit'] })
