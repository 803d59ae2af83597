// An attempt's folder for its share of the job's output. Most maps have no share, and make no folder.

import { existsSync, mkdirSync, readdirSync } from 'node:fs'
import { join } from 'node:path'

export function outputPath(outputDir: string, name: string): string {
  // Not recursive: the staging folder of a job that has ended must not come back.
  if (!existsSync(outputDir)) mkdirSync(outputDir)
  return join(outputDir, name)
}

export function filesIn(outputDir: string): string[] {
  if (!existsSync(outputDir)) return []
  const files = readdirSync(outputDir, { withFileTypes: true }).filter((entry) => entry.isFile())
  return files.map((file) => file.name).sort()
}
