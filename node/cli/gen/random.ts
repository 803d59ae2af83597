/** Each letter about as often as English has it. */
const LETTERS =
  'eeeeeeeeeeeetttttttttaaaaaaaaooooooooiiiiiiinnnnnnnsssssshhhhhhrrrrrrddddllllcccuuummwwffggyyppbvkjxqz'
/** Close seeds give close first draws, so those are thrown away. */
const WARM_UP_DRAWS = 64

/** Marsaglia's 128-bit xorshift. The state is a typed array so that it stays unboxed. */
export class Random {
  readonly #state: Int32Array

  constructor(seed: number) {
    this.#state = Int32Array.of(seed, 0x243f6a88, 0x13198a2e, 0x299f31d0)
    for (let draw = 0; draw < WARM_UP_DRAWS; draw++) this.fraction()
  }

  /** From 0 up to, but not including, 1. */
  fraction(): number {
    const state = this.#state
    const oldest = state[0] ^ (state[0] << 11)
    const newest = state[3]
    state[0] = state[1]
    state[1] = state[2]
    state[2] = newest
    state[3] = newest ^ (newest >>> 19) ^ oldest ^ (oldest >>> 8)
    return (state[3] >>> 0) / 2 ** 32
  }

  below(bound: number): number {
    return Math.floor(this.fraction() * bound)
  }

  pick<T>(choices: ArrayLike<T>): T {
    return choices[this.below(choices.length)]
  }

  letters(count: number): string {
    let word = ''
    while (word.length < count) word += this.pick(LETTERS)
    return word
  }
}
