import { setFlagsFromString } from 'node:v8'

/**
 * Node 20 optimises code so eagerly that it costs a short job a sixth of its time, and an idle peer a quarter.
 * Later ones lack the flag. It is best set once Node's own modules have loaded, since they come
 * precompiled only for V8's default flags.
 */
export function optimiseLessEagerly(): void {
  if (process.versions.node.startsWith('20.')) setFlagsFromString('--interrupt-budget=1000000')
}
