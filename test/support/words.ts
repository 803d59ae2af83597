/** The lines that a word count of these texts must give, sorted. */
export function countWords(texts) {
  const counts = new Map()
  for (const text of texts) {
    for (const word of text.split(/\s+/)) if (word) counts.set(word, (counts.get(word) ?? 0) + 1)
  }
  return [...counts].map(([word, count]) => `${word}\t${count}`).sort()
}

/** The same text for the same seed. */
export function makeText(seed, lines) {
  let state = seed + 1
  const word = () => {
    state = (Math.imul(state, 1_103_515_245) + 12_345) >>> 0
    return `w${(state >>> 16) % 500}`
  }
  return Array.from({ length: lines }, () => `${Array.from({ length: 8 }, word).join(' ')}\n`).join('')
}
