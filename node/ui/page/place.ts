// The address's fragment names the view, with its search and its page, so links, Back and reloading all work.

import { useEffect, useState } from 'preact/hooks'
import { rememberScroll } from './scroll.ts'

/** A field that is undefined or empty is left out of the address. */
type Fields = Record<string, string | undefined>

export function usePlace(): URLSearchParams {
  const [, setHash] = useState(location.hash)
  useEffect(() => {
    const follow = (): void => setHash(location.hash)
    follow()
    addEventListener('popstate', follow)
    return () => removeEventListener('popstate', follow)
  }, [])
  return currentPlace()
}

export function linkTo(fields: Fields): string {
  const given = Object.entries(fields).filter((field): field is [string, string] => Boolean(field[1]))
  // An empty fragment would send the browser to the top of the page.
  return `#${new URLSearchParams(given).toString() || 'cluster'}`
}

/**
 * Changes some fields of the present view, and leaves the scroll where it is. Back undoes the change unless
 * it is made with `replace`, which suits a search that changes with every letter.
 */
export function amendPlace(changes: Fields, { replace = false } = {}): void {
  const link = linkTo({ ...Object.fromEntries(currentPlace()), ...changes })
  history[replace ? 'replaceState' : 'pushState'](null, '', link)
  rememberScroll()
  dispatchEvent(new PopStateEvent('popstate'))
}

function currentPlace(): URLSearchParams {
  return new URLSearchParams(location.hash.slice(1))
}
