// The controls of a list that is too long for one page.

import type { VNode } from 'preact'
import { useEffect, useRef, useState } from 'preact/hooks'
import { formatNumber } from './format.ts'

/** A search waits for a pause in the typing, since each one is work for the master. */
const TYPING_PAUSE_MS = 200

interface SearchProps {
  label: string
  value: string
  onSearch(text: string): void
}

export function SearchBox({ label, value, onSearch }: SearchProps): VNode {
  const [typed, setTyped] = useState<string>()
  useEffect(() => {
    if (typed === undefined) return
    const timer = setTimeout(() => {
      onSearch(typed)
      setTyped((latest) => (latest === typed ? undefined : latest))
    }, TYPING_PAUSE_MS)
    return () => clearTimeout(timer)
  }, [typed])
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={typed ?? value}
      onInput={({ currentTarget }) => setTyped(currentTarget.value)}
    />
  )
}

interface PagerProps {
  /** How many items come before this page. */
  offset: number
  shown: number
  total: number
  onPrevious(): void
  onNext(): void
}

export function Pager({ offset, shown, total, onPrevious, onNext }: PagerProps): VNode | null {
  // A list is empty while its next page is on the way, and the button that asked for it must keep the focus.
  const isNeeded = useRef(false)
  if (total > 0) isNeeded.current = shown < total
  if (!isNeeded.current) return null
  return (
    <span class="pager">
      {shown > 0 && `${formatNumber(offset + 1)}–${formatNumber(offset + shown)} of ${formatNumber(total)}`}
      <Turn label="Previous" onClick={offset > 0 ? onPrevious : undefined} />
      <Turn label="Next" onClick={offset + shown < total ? onNext : undefined} />
    </span>
  )
}

/** A button with `disabled` would lose the focus. */
function Turn({ label, onClick }: { label: string; onClick?(): void }): VNode {
  return (
    <button type="button" aria-disabled={!onClick} onClick={onClick}>
      {label}
    </button>
  )
}
