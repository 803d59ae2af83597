import { execFileSync } from 'node:child_process'
import { chromium } from 'playwright-core'

export function launchChromium() {
  const executablePath =
    process.env.CHROMIUM ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim()
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] })
}
