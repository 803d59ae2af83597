import { Random } from '../../../election/random.ts'

/** The seeded choices that the generators make. */
export class Dice extends Random {
  chance(probability: number): boolean {
    return this.fraction() < probability
  }

  /** Both ends included. */
  between(least: number, most: number): number {
    return least + this.below(most - least + 1)
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)]
  }

  weighted<Item>(choices: readonly [weight: number, item: Item][]): Item {
    return this.pick(choices.flatMap(([weight, item]) => Array(weight).fill(item)))
  }

  /** The text, or else nothing. */
  maybe(probability: number, text: string): string {
    return this.chance(probability) ? text : ''
  }
}
