import { useEffect, useState } from 'preact/hooks'
import type { PeerView, ViewService } from '../views.ts'

/** Longer than a peer waits for the master, so that only a frozen peer runs into it. */
const ANSWER_MS = 5000

export const TOKEN = new URLSearchParams(location.search).get('token') ?? ''

/** Whether the page comes straight from this peer, and not through `mrpeer ui` or a proxy. */
export function servesPage(peer: PeerView | undefined): boolean {
  return peer?.vitals?.http.endsWith(`:${location.port}`) ?? false
}

type Reply<Name extends keyof ViewService> = Awaited<ReturnType<ViewService[Name]>>

export interface Polled<Value> {
  /** The latest answer, which is kept through trouble. */
  value?: Value
  /** With no `status`, nothing answered at all. */
  trouble?: { status?: number; message: string }
}

/** Asks for a view again `everyMs` after each answer, but only while the page can be seen. */
export function usePoll<Name extends keyof ViewService>(
  name: Name,
  request: Parameters<ViewService[Name]>[0],
  everyMs: number,
): Polled<Reply<Name>> {
  const url = `api/${name}?${new URLSearchParams(request as Record<string, string>)}`
  const [polled, setPolled] = useState<Polled<Reply<Name>> & { url?: string }>({})

  useEffect(() => {
    let isWanted = true
    async function poll(): Promise<void> {
      while (isWanted) {
        const answer = await ask<Reply<Name>>(url)
        if (isWanted)
          setPolled((last) => ({ url, value: last.url === url ? last.value : undefined, ...answer }))
        await untilDue(everyMs)
      }
    }
    void poll()
    return () => {
      isWanted = false
    }
  }, [url, everyMs])

  return polled.url === url ? polled : {}
}

async function ask<Value>(url: string): Promise<Polled<Value>> {
  try {
    const headers = { authorization: `Bearer ${TOKEN}` }
    const response = await fetch(url, { headers, signal: AbortSignal.timeout(ANSWER_MS) })
    if (response.ok) return { value: await response.json() }
    return { trouble: { status: response.status, message: await response.text() } }
  } catch {
    return { trouble: { message: 'No answer.' } }
  }
}

/** A hidden page gets no animation frames. */
function untilDue(ms: number): Promise<unknown> {
  return new Promise((resolve) => setTimeout(() => requestAnimationFrame(resolve), ms))
}
