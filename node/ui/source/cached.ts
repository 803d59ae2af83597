/** Shares one answer among all who ask while it is being made, and for `freshMs()` after. */
export function cached<Value>(make: () => Promise<Value>, freshMs: () => number): () => Promise<Value> {
  let answer: Promise<Value> | undefined
  const forget = (): void => {
    answer = undefined
  }
  return () => {
    if (!answer) {
      answer = make()
      answer.then(() => setTimeout(forget, freshMs()).unref(), forget)
    }
    return answer
  }
}
