// Many ways to write a function of one number that depends on `k`. Within a shape, the code is the same for
// every `k`, so only the values that a closure reaches tell two of them apart.

import lodash from 'lodash'
import picomatch from 'picomatch'

const PRIME = 101
const TABLE = new Map([0, 1, 2, 3, 4].map((n) => [n, n * n + 1]))
const mix = (x, k) => (x * (k + 2) + k) % PRIME

class Scale {
  constructor(k) {
    this.k = k
  }
  get twice() {
    return 2 * this.k
  }
  apply(x) {
    return mix(x, this.k)
  }
  closure() {
    return (x) => mix(x, this.twice)
  }
}

class Shifted extends Scale {
  static by = 7
  apply(x) {
    return super.apply(x + Shifted.by)
  }
}

class Secret {
  #k
  constructor(k) {
    this.#k = k
  }
  apply = (x) => mix(x, this.#k)
}

export const SHAPES = {
  variable: (k) => (x) => mix(x, k),
  this: (k) => new Scale(k).closure(),
  subclass(k) {
    const scale = new Shifted(k)
    return (x) => scale.apply(x)
  },
  bound(k) {
    const scale = new Scale(k)
    return scale.apply.bind(scale)
  },
  privateField: (k) => new Secret(k).apply,
  localClass(k) {
    class Local {
      apply(x) {
        return mix(x, k)
      }
    }
    return (x) => new Local().apply(x)
  },
  getter(k) {
    const holder = {
      get k() {
        return k + 1
      },
    }
    return (x) => mix(x, holder.k)
  },
  template: (k) => (x) => mix(x, Number(`'${k}'`.slice(1, -1))),
  defaultArgument:
    (k) =>
    (x, _ctx, by = k) =>
      mix(x, by),
  shorthand: (k) => (x) => mix(x, { k }.k),
  helpers(k) {
    const isEven = (n) => n === 0 || isOdd(n - 1)
    const isOdd = (n) => n !== 0 && isEven(n - 1)
    return (x) => mix(x, isEven(x % 5) ? k : 1)
  },
  collections(k) {
    const [members, pattern] = [new Set([k, 2 * k]), new RegExp(`${k}$`)]
    return (x) => mix(x, TABLE.get(k % 5) + Number(members.has(x)) + Number(pattern.test(String(x))))
  },
  cycle(k) {
    const ring = { k, next: { k: k + 1 } }
    ring.next.next = ring
    return (x) => mix(x, ring.next.next.next.k)
  },
  large(k) {
    const table = Array.from({ length: 20_000 }, (_, n) => mix(n, k))
    return (x) => table[x * 7]
  },
  picomatch(k) {
    const matches = picomatch(`*${k}`)
    return (x) => mix(x, matches(`n${x}`) ? 1 : 2)
  },
  lodash: (k) => (x) => mix(x, lodash.clamp(x, k, 2 * k)),
}

/** How each operation uses a shape's function. Datasets and the model have the same methods. */
export const USES = {
  map: (d, f) => d.map(f),
  filter: (d, f) => d.filter((x) => f(x) % 4 > 0),
  flatMap: (d, f) => d.flatMap((x) => (x % 3 ? [f(x)] : [x, f(x)])),
  fold: (d, f) =>
    d
      .map((x) => [f(x) % 20, x])
      .reduceByKey((a, b) => (a + b) % PRIME)
      .map(([, x]) => x),
  cache: (d, f) => d.map(f).cache(),
}

export const START = Array.from({ length: 40 }, (_, n) => n + 1)

/** Follows one branch, feeding each total into the next function, and gives the totals. */
export async function follow(start, instructions, k, onAction = () => {}) {
  const totals = []
  let d = start
  for (const [use, shape] of instructions) {
    d = USES[use](d, SHAPES[shape](k + ((totals.at(-1) ?? 0) % 3)))
    totals.push((await d.reduce((a, b) => a + b)) ?? 0)
    onAction()
  }
  return totals
}
