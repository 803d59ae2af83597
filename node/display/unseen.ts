// Finds the characters of users' text that a reader would miss or be misled by. The page and the command each
// show them in their own way.

/** Controls, characters with no shape, and blanks that would pass for a space. */
const SHAPELESS = String.raw`[[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]--\x20]`
/** Emoji are built with selectors and joiners. Matching only those that exist would slow every command's start. */
const EMOJI = String.raw`\p{ExtPict}[\ufe0f\p{EMod}]?(?:\u200d(?=\p{ExtPict}))?|\ufe0f\u20e3`
/** Persian and the scripts of India are spelt with joiners. */
const JOINED_LETTER = String.raw`[\p{sc=Arabic}[\p{M}--\p{sc=Inherited}]][\u200c\u200d](?=\p{L})`
const SPELLING = `${EMOJI}|${JOINED_LETTER}`
/** Only one space between two words can be counted by eye. */
const STRAY_SPACES = '^ +| {2,}| $'

const IN_NAME = new RegExp(`${SPELLING}|(?<unseen>${STRAY_SPACES}|${SHAPELESS})`, 'gv')
const IN_TEXT = new RegExp(String.raw`${SPELLING}|\r\n|(?<unseen>[${SHAPELESS}--[\n\t]])`, 'gv')

/** A stretch of a text. One that is unseen is a single character, or a run of spaces. */
export interface Stretch {
  text: string
  isUnseen: boolean
}

/** For a name, a key or a path, in which every blank matters. */
export function stretchesOfName(name: string): Stretch[] {
  return split(name, IN_NAME)
}

/** For a message or a log, whose spaces, tabs and line ends are its layout. */
export function stretchesOfText(text: string): Stretch[] {
  return split(text, IN_TEXT)
}

function split(text: string, pattern: RegExp): Stretch[] {
  const stretches: Stretch[] = []
  let end = 0
  for (const { groups, index } of text.matchAll(pattern)) {
    if (!groups?.unseen) continue
    stretches.push({ text: text.slice(end, index), isUnseen: false }, { text: groups.unseen, isUnseen: true })
    end = index + groups.unseen.length
  }
  stretches.push({ text: text.slice(end), isUnseen: false })
  return stretches.filter((stretch) => stretch.text !== '')
}
