// WCAG's contrast of every text that a screen draws, in the light and in the dark.

import { expect } from 'vitest'

/** Level AA for text of ordinary size. */
const LEAST_RATIO = 4.5

export async function expectReadable(page) {
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme, reducedMotion: 'reduce' })
    const texts = await page.evaluate(measureTexts)
    expect(texts.length).toBeGreaterThan(0)
    expect(
      texts.filter(({ ratio }) => ratio < LEAST_RATIO),
      colorScheme,
    ).toEqual([])
  }
}

/** Adds a badge of every kind that the style sheet knows, on both backgrounds. Gives the kinds. */
export function addEveryBadge(page) {
  return page.evaluate(() => {
    const rule = [...document.styleSheets[0].cssRules].find(({ selectorText }) => selectorText === '.badge')
    const kinds = [...rule.cssRules].flatMap(({ selectorText }) => selectorText.match(/(?<=\.)[\w-]+/g))
    const badges = ['plain', ...kinds].map((kind) => `<span class="badge ${kind}">${kind}</span>`).join('')
    document.body.insertAdjacentHTML('beforeend', `<p>${badges}</p><div class="panel"><p>${badges}</p></div>`)
    return kinds
  })
}

/** Runs in the browser, where a canvas lays the colours over each other as the page does. */
function measureTexts() {
  const canvas = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true })
  function paint(colour, opacity = 1) {
    Object.assign(canvas, { fillStyle: colour, globalAlpha: opacity }).fillRect(0, 0, 1, 1)
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data]
      .map((byte) => byte / 255)
      .map((level) => (level <= 0.04045 ? level / 12.92 : ((level + 0.055) / 1.055) ** 2.4))
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue
  }

  const hasText = ({ childNodes, placeholder }) =>
    placeholder || [...childNodes].some((node) => node instanceof Text && node.data.trim())
  return [...document.body.querySelectorAll(':not(:disabled, [aria-disabled=true])')]
    .filter((element) => hasText(element) && element.checkVisibility())
    .map((element) => {
      const layers = []
      for (let layer = element; layer; layer = layer.parentElement) layers.unshift(getComputedStyle(layer))
      const ground = layers.map(({ backgroundColor }) => paint(backgroundColor)).at(-1)
      const { color, fill } = getComputedStyle(element, element.placeholder ? '::placeholder' : null)
      const opacity = layers.reduce((product, layer) => product * layer.opacity, 1)
      const ink = paint(element instanceof SVGElement ? fill : color, opacity)
      const ratio = (Math.max(ink, ground) + 0.05) / (Math.min(ink, ground) + 0.05)
      return { html: element.outerHTML.slice(0, 80), ratio }
    })
}
