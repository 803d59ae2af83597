// The status page in Chromium. With SCREENSHOTS naming a folder, `look` leaves pictures there.

import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { chromium } from 'playwright-core'
import { expect } from 'vitest'

/** A name that must be drawn as text wherever it appears. */
export const MARKUP = '<img src=x onerror=alert(1)>'

export const shows = (locator, text) => expect.poll(() => locator.innerText()).toMatch(text)

export function findChromium() {
  return process.env.CHROMIUM ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim()
}

/** Opens one tab, which notes any script error and any request to a host that `isOurs` does not know. */
export async function openBrowser({
  isOurs = (host) => ['127.0.0.1', 'localhost', ''].includes(host),
  executablePath = findChromium(),
} = {}) {
  const browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] })
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } })
  const mishaps = []
  page.setDefaultTimeout(60_000)
  page.on('pageerror', (error) => mishaps.push(error))
  page.on('console', (line) => /Content Security/.test(line.text()) && mishaps.push(line.text()))
  page.on('request', (sent) => isOurs(new URL(sent.url()).hostname) || mishaps.push(sent.url()))

  return {
    page,
    panel: (name) => page.getByRole('region', { name }),
    /** Checks what must hold on every screen. */
    async look(name) {
      const { SCREENSHOTS } = process.env
      expect(await page.evaluate('document.documentElement.scrollWidth <= innerWidth')).toBe(true)
      expect(await page.locator('img').count()).toBe(0)
      expect(mishaps).toEqual([])
      if (SCREENSHOTS) await page.screenshot({ path: join(SCREENSHOTS, `${name}.png`), fullPage: true })
    },
    close: () => browser.close(),
  }
}
