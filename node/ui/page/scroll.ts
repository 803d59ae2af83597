// Back, Forward and reloading return to where the screen was scrolled. The browser cannot do that by itself,
// since a screen is still empty when it tries.

import { useLayoutEffect } from 'preact/hooks'

const { style } = document.documentElement

/** Each entry of the browser's history carries its own position. */
export function rememberScroll(): void {
  history.replaceState({ scrollY }, '')
}

export function keepScrollInHistory(): void {
  history.scrollRestoration = 'manual'
  addEventListener('scrollend', rememberScroll)
  // A link may be followed before a scroll has ended.
  addEventListener('click', rememberScroll, { capture: true })
  addEventListener('popstate', holdScroll)
  holdScroll()
}

/** Keeps the page tall enough for its position, and unmoved by what arrives. */
function holdScroll(): void {
  const top = history.state?.scrollY ?? 0
  style.minHeight = `${top + innerHeight}px`
  style.overflowAnchor = 'none'
  scrollTo(0, top)
}

/** Lets the page take its own height again, once all of the screen has been drawn. */
export function useScrollRelease(isComplete: () => boolean): void {
  useLayoutEffect(() => {
    if (!style.minHeight || !isComplete()) return
    // Measuring lays the new screen out while the browser may not yet scroll to follow what moves.
    document.body.getBoundingClientRect()
    style.minHeight = ''
    style.overflowAnchor = ''
  })
}
