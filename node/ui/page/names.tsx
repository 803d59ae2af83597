// Users' text, drawn so that different texts look different and none can reorder what stands beside it.

import { Fragment, type VNode } from 'preact'
import { type Stretch, stretchesOfName, stretchesOfText } from '../../display/unseen.ts'

const SIGNS: Record<string, string> = { ' ': '·', '\t': '\\t', '\n': '\\n', '\r': '\\r' }

/** The name of a file, a job or a counter, or a key. */
export function Name({ children: name }: { children: string }): VNode {
  return <bdi>{stretchesOfName(name).map(draw)}</bdi>
}

/** Its folders run from left to right, whichever way each one's name is written. */
export function Path({ children: path }: { children: string }): VNode {
  return (
    <bdi dir="ltr">
      {path.split('/').map((name, depth) => (
        <Fragment key={depth}>
          {depth > 0 && '/'}
          <Name>{name}</Name>
        </Fragment>
      ))}
    </bdi>
  )
}

/** An error, a log or any other text that may quote a name. It keeps its spaces and lines. */
export function Verbatim({ children: text }: { children: string }): VNode {
  return <span class="verbatim">{stretchesOfText(text).map(draw)}</span>
}

function draw({ text, isUnseen }: Stretch): VNode | string {
  return isUnseen ? <mark class="unseen">{Array.from(text, signOf).join('')}</mark> : text
}

function signOf(character: string): string {
  return SIGNS[character] ?? `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}`
}
