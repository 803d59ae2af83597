// npm's `prepare` step, in plain JavaScript because nothing may be installed yet.
// To install from git, npm runs `npm install` in a clone and then packs it, and both come here.

import { execSync } from 'node:child_process'
import { existsSync, readdirSync, realpathSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'

// _PACOTE_NO_PREPARE_ is private to npm, which sets it for that inner install. The user's npm cannot be pinned,
// so test/full/package.test.ts installs from git, globally too, and fails if this changes.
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
