// Pieces that several views use.

import type { ComponentChildren, VNode } from 'preact'
import { percent } from './format.ts'
import { Verbatim } from './names.tsx'
import type { Polled } from './poll.ts'

interface Parent {
  children?: ComponentChildren
}

export function Panel({
  title,
  aside,
  children,
}: Parent & { title: string; aside?: ComponentChildren }): VNode {
  return (
    <section class="panel" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  )
}

interface FigureProps extends Parent {
  label: string
  value: ComponentChildren
  tone?: 'good' | 'warn' | 'bad'
}

export function Figure({ label, value, tone, children }: FigureProps): VNode {
  return (
    <div class="figure">
      <span class="label">{label}</span>
      <strong class={tone}>{value}</strong>
      {children}
    </div>
  )
}

export function Bar({ fraction, tone }: { fraction: number; tone: string }): VNode {
  return (
    <div class={`bar ${tone}`}>
      <i style={{ width: percent(fraction) }} />
    </div>
  )
}

export function Badge({ children: word }: { children: string }): VNode {
  return <span class={`badge ${word}`}>{word}</span>
}

export function Remark({ children }: Parent): VNode {
  return <p class="remark">{children}</p>
}

/** In place of a view that has yet to arrive. */
export function Awaited({ trouble }: Polled<unknown>): VNode {
  return (
    <Remark>
      <Verbatim>{trouble?.message ?? 'Asking…'}</Verbatim>
    </Remark>
  )
}

export function Table({ heads, children, kind }: Parent & { heads: string[]; kind: string }): VNode {
  return (
    <table class={kind}>
      <thead>
        <tr>
          {heads.map((head) => (
            <th key={head}>{head}</th>
          ))}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  )
}
