import { createHash } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import type { JobState } from '../../../scheduler/index.ts'
import { STATUS_PAGE } from '../../assets.ts'
import type { ViewService } from '../views.ts'
import { renderMetrics } from './metrics.ts'

export interface Reply {
  status: number
  body: string
  headers?: Record<string, string>
}

export function plain(status: number, line: string, headers?: Reply['headers']): Reply {
  return { status, body: `${line}\n`, headers }
}

/** Everything behind the token. Nothing here changes the cluster. */
export async function route({ pathname, searchParams }: URL, views: ViewService): Promise<Reply> {
  const param = (name: string): string => searchParams.get(name) ?? ''
  switch (pathname) {
    case '/':
      return page()
    case '/metrics':
      return typed('text/plain; version=0.0.4', renderMetrics(await views.overview({})))
    case '/api/overview':
      return json(await views.overview({}))
    case '/api/job':
      return json(await views.job({ id: param('id') }))
    case '/api/jobs':
      return json(
        await views.jobs({
          state: param('state') as JobState,
          search: param('search'),
          page: Math.trunc(Number(param('page'))) || 1,
        }),
      )
    case '/api/files':
      return json(
        await views.files({ path: param('path') || '/', search: param('search'), from: param('from') }),
      )
    case '/api/logs':
      return json(
        await views.logs({ id: param('id'), task: param('task'), failedAttempt: param('failedAttempt') }),
      )
    default:
      return plain(404, 'There is no such page. The status page is at /, and the metrics at /metrics.')
  }
}

function typed(type: string, body: string, headers?: Reply['headers']): Reply {
  return { status: 200, body, headers: { 'content-type': `${type}; charset=utf-8`, ...headers } }
}

function json(value: unknown): Reply {
  return typed('application/json', JSON.stringify(value))
}

/** The browser is told to run the page's own script and style, and to load nothing else from anywhere. */
async function page(): Promise<Reply> {
  const html = await readFile(STATUS_PAGE, 'utf8')
  const only = (tag: string): string => {
    const content = html.slice(html.indexOf(`<${tag}>`) + tag.length + 2, html.indexOf(`</${tag}>`))
    return `${tag}-src 'sha256-${createHash('sha256').update(content).digest('base64')}'`
  }
  const policy = [
    "default-src 'none'",
    only('script'),
    only('style'),
    "connect-src 'self'",
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ]
  return typed('text/html', html, { 'content-security-policy': policy.join('; ') })
}
