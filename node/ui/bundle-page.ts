// Used by the build only.

import { readFile } from 'node:fs/promises'
import type { BuildOptions, BuildResult } from 'esbuild'

/** The page as one file, so that one request with the token brings all of it. */
export async function bundlePage(build: (options: BuildOptions) => Promise<BuildResult>): Promise<string> {
  const { outputFiles = [] } = await build({
    entryPoints: ['node/ui/page/main.tsx', 'node/ui/page/style.css'],
    outdir: 'dist',
    bundle: true,
    minify: true,
    write: false,
  })
  const [script, style] = outputFiles.map(({ text }) => text)
  const frame = await readFile('node/ui/page/index.html', 'utf8')
  return frame
    .replace('<style></style>', () => `<style>${style}</style>`)
    .replace('<script></script>', () => `<script>${script}</script>`)
}
