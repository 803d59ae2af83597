import { useEffect, useLayoutEffect, useState } from 'preact/hooks'
import type { ViewService } from '../views.ts'

/** Longer than a peer waits for the master, or a relay for a peer, so that only a frozen server runs into it. */
const ANSWER_MS = 5000
/** A job of thousands of steps takes megabytes, and is asked for less often. */
const MOST_LENGTH_A_MS = 1500
/** These say that there is no such thing, and not that it cannot be seen for now. */
const REFUSALS = [400, 404]

export const TOKEN = new URLSearchParams(location.search).get('token') ?? ''

type Reply<Name extends keyof ViewService> = Awaited<ReturnType<ViewService[Name]>>

export interface Trouble {
  /** The server said that there is no such thing, said that it cannot tell, gave no answer in time, or was not there. */
  kind: 'refused' | 'unavailable' | 'silent' | 'gone'
  message: string
}

export interface Polled<Value> {
  /** The latest answer. It is kept through any trouble but a refusal. */
  value?: Value
  /** When that came, by the browser's clock. */
  atMs?: number
  trouble?: Trouble
  /** The page was hidden when the next answer was due, and none has come since. */
  isPaused?: boolean
}

/** Every poll on the screen, so that the page can tell when any part of it is out of date. */
const polls = new Set<Polled<unknown>>()
let onPollsChange = (): void => {}

/** Asks for a view again `everyMs` after each answer, but only while the page can be seen. */
export function usePoll<Name extends keyof ViewService>(
  name: Name,
  request: Parameters<ViewService[Name]>[0],
  everyMs: number,
): Polled<Reply<Name>> {
  const url = `api/${name}?${new URLSearchParams(request as Record<string, string>)}`
  const [latest, setLatest] = useState<Polled<Reply<Name>> & { url?: string }>({})

  useEffect(() => {
    let isWanted = true
    async function poll(): Promise<void> {
      while (isWanted) {
        const { length = 0, ...answer } = await ask<Reply<Name>>(url)
        if (!isWanted) return
        setLatest((last) => ({ ...(last.url === url && last), url, isPaused: false, ...answer }))
        await new Promise((resolve) => setTimeout(resolve, Math.max(everyMs, length / MOST_LENGTH_A_MS)))
        if (!isWanted || !document.hidden) continue
        setLatest((last) => ({ ...last, isPaused: true }))
        await new Promise((resolve) => document.addEventListener('visibilitychange', resolve, { once: true }))
      }
    }
    void poll()
    return () => {
      isWanted = false
    }
  }, [url, everyMs])

  const polled = latest.url === url ? latest : {}
  useLayoutEffect(() => {
    polls.add(polled)
    onPollsChange()
    return () => {
      polls.delete(polled)
      onPollsChange()
    }
  }, [isAwaited(polled), isStale(polled), polled.trouble?.message])
  return polled
}

/** For the root of the page, which is drawn again whenever a poll begins, ends, or gets into or out of trouble. */
export function useAllPolls(): ReadonlySet<Polled<unknown>> {
  const [, setChanges] = useState(0)
  onPollsChange = () => setChanges((changes) => changes + 1)
  return polls
}

export function isAwaited({ value, trouble }: Polled<unknown>): boolean {
  return !value && !trouble
}

export function isStale({ value, trouble, isPaused }: Polled<unknown>): boolean {
  return Boolean(value && (trouble || isPaused))
}

/** Gives the fields that the answer changes, and its length. */
async function ask<Value>(url: string): Promise<Polled<Value> & { length?: number }> {
  const signal = AbortSignal.timeout(ANSWER_MS)
  try {
    const response = await fetch(url, { headers: { authorization: `Bearer ${TOKEN}` }, signal })
    const text = await response.text()
    if (response.ok)
      return { value: JSON.parse(text), length: text.length, atMs: Date.now(), trouble: undefined }
    const message = text.trim()
    if (REFUSALS.includes(response.status)) return { value: undefined, trouble: { kind: 'refused', message } }
    return { trouble: { kind: 'unavailable', message } }
  } catch {
    return { trouble: { kind: signal.aborted ? 'silent' : 'gone', message: 'No answer.' } }
  }
}
