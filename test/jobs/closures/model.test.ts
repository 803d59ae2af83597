import fc from 'fast-check'
import { expect, test } from 'vitest'
import { closures } from './support.ts'

const { bundle, plan, receive } = closures()

/** Each makes a function from numbers to numbers, of two earlier ones and a constant. Many keep state. */
const MAKERS = [
  (f, g, k) => `(x) => ${f}(x) + ${g}(${k})`,
  (f, _, k) => `((n) => (x) => (n += ${f}(x)) % 97)(${k})`,
  (f, _, k) => `(x) => (shared = (shared + ${f}(x) + ${k}) % 89)`,
  (f, g) => `(x, y = ${f}(x), { z = ${g}(y) } = {}) => z`,
  (f, _, k) => `(x) => Number(\`\${${f}(x)}${k}\`) % 83`,
  (f, _, k) =>
    `({ k: ${k}, get next() { return this.k++ }, make() { return (x) => ${f}(x) + this.next } }).make()`,
  (f, g, k) =>
    `new (class extends Base { #k = ${k}; at(x) { return super.at(${f}(x)) + this.#k++ } run = (x) => this.at(${g}(x)) })().run`,
  (f, _, k) => `function (a, x) { return this.f(x) + a }.bind({ f: ${f} }, ${k})`,
  (f, _, k) => `function again(x, n = ${k} % 2) { return n > 0 ? again(x + 1, n - 1) : ${f}(x) }`,
  (f, g) => `((both) => (x) => [...both(x)].reduce(sum))(function* (x) { yield ${f}(x); yield ${g}(x) })`,
  (f) => `memoize(${f})`,
  (f, _, k) => `partial((a, x) => ${f}(x) * a % 79, ${k})`,
  (f, _, k) => `((is) => (x) => (is(String(x)) ? 1 : ${f}(x)))(picomatch('*[0-${k}]'))`,
  (f, _, k) =>
    `((seen) => (x) => seen.add(${f}(x)).size)(new Set(Array.from({ length: ${k * 9} }, (_, i) => i)))`,
  (f, _, k) => `((bytes) => (x) => (bytes[x % 4] += ${f}(x)))(new Uint8Array(4).fill(${k}))`,
  (f, g) =>
    `(() => { const all = []; for (let i = 0; i < 2; i++) all.push((x) => [${f}, ${g}][i++ % 2](x)); return (x) => all[x % 2](x) })()`,
]

const TOP = `import memoize from 'lodash/memoize'; import partial from 'lodash/partial'; import picomatch from 'picomatch'
  let shared = 0; class Base { static calls = 0; at(x) { return x + Base.calls++ } }; const f0 = (x) => x`

const definition = fc.tuple(fc.constantFrom(...MAKERS), fc.nat(), fc.nat(), fc.integer({ min: 1, max: 9 }))
const inputs = fc.array(fc.nat(20), { maxLength: 4 })

test('generated closures answer in a task as they do in place, and encode alike in each load', async () => {
  const property = fc.asyncProperty(
    fc.array(definition, { minLength: 1, maxLength: 8 }),
    inputs,
    inputs,
    async (definitions, before, after) => {
      const lines = definitions.map(
        ([make, f, g, k], at) => `const f${at + 1} = ${make(`f${f % (at + 1)}`, `f${g % (at + 1)}`, k)}`,
      )
      const path = await bundle(`${lines.join(';\n')}\nreturn [${lines.map((_, at) => `f${at + 1}`)}]`, {
        top: TOP,
      })
      const answers = (functions, xs) => xs.flatMap((x) => functions.map((f) => f(x)))
      const [one, other] = [await plan(path), await plan(path)]
      const [encoded, again] = [one, other].map(({ encoder, root }) => {
        answers(root, before)
        const watch = encoder.watch(root, 'map')
        const step = encoder.encode(root, { largeBytes: 64 })
        watch.check()
        return step
      })
      expect(again).toEqual(encoded)
      expect(answers(await receive(path, encoded), [...after, 1])).toEqual(answers(one.root, [...after, 1]))
    },
  )
  await fc.assert(property, { seed: 12, numRuns: 30 })
})
