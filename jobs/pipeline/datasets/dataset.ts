// What the user's `Dataset` is. jobs/api/pipeline.ts has its types; this may be called from JavaScript.

import { show } from '../../codec/index.ts'
import { checkJob, isAsync } from '../../engine/definition.ts'
import { Refusal } from '../../engine/faults.ts'
import type { Combine } from '../../engine/shuffle/combine.ts'
import { checkOutput } from '../../formats/index.ts'
import type { OutputSpec } from '../../formats/spec.ts'
import type { Entries } from '../../plan.ts'
import { checkLimits } from '../call-limits.ts'
import {
  type Aggregation,
  type Computation,
  type Destination,
  type Flow,
  flowOf,
  followedBy,
  type ItemFunction,
  type JoinKind,
  type KeyOf,
  type Operation,
  type Shape,
} from '../step.ts'
import { NO_WAITING } from '../tasks/operations.ts'
import { join, type Side, sideOf } from './join.ts'
import {
  collect,
  keep,
  lazily,
  materialise,
  type Origin,
  type Planning,
  passOn,
  StepOrigin,
} from './origin.ts'
import { sampled, seedFor } from './sample.ts'
import { templateOf } from './sql.ts'
import { write, writeOptionsOf } from './write.ts'

/** A list that runs backwards, so that adding an operation copies none of those before it. */
interface Chain {
  last: Operation
  before: Chain | undefined
}

export class Dataset {
  readonly #planning: Planning
  readonly #origin: Origin
  readonly #chain: Chain | undefined
  #side?: Side

  constructor(planning: Planning, origin: Origin, chain?: Chain) {
    this.#planning = planning
    this.#origin = origin
    this.#chain = chain
  }

  /** What `p.sql` gives for the parts of its template. */
  static ofQuery(planning: Planning, parts: unknown[], params: Entries<string>): Dataset {
    const site = planning.callSite()
    const { script, datasets } = templateOf(parts, (value) => value instanceof Dataset, site, params)
    const origins = new Map([...datasets].map(([name, dataset]) => [name, { flow: () => dataset.#flow() }]))
    return new Dataset(planning, { flow: lazily(() => planning.query({ script, datasets: origins }, site)) })
  }

  map(convert: ItemFunction): Dataset {
    return this.#then('map', convert)
  }

  flatMap(expand: ItemFunction): Dataset {
    return this.#then('flatMap', expand)
  }

  filter(keeps: ItemFunction): Dataset {
    return this.#then('filter', keeps)
  }

  mapValues(convert: ItemFunction): Dataset {
    return this.#then('mapValues', convert)
  }

  /** It is a step of its own, which is always kept, so that no later use of its items repeats a call. */
  mapAsync(call: ItemFunction, limits: unknown = {}): Dataset {
    if (typeof call !== 'function') throw new Refusal(`mapAsync takes a function, not ${show(call)}`)
    const aggregation: Aggregation = { kind: 'mapAsync', call, limits: checkLimits(limits) }
    const site = this.#planning.callSite()
    this.#planning.watch(aggregation, call, 'mapAsync')
    return this.#derive(async () =>
      flowOf(await keep(await this.#computation(aggregation, site, 0), 'value', false, this.#planning)),
    )
  }

  /** It is a dataset of its own and no link of the chain, since a reduce that writes cannot tell an item's place. */
  sample(fraction: number, seed?: number | string): Dataset {
    if (typeof fraction !== 'number' || !(fraction >= 0 && fraction <= 1))
      throw new Refusal(`sample takes a fraction from 0 to 1, not ${show(fraction)}`)
    const chosen = seedFor(seed, this.#planning)
    return this.#derive(async () => sampled(await this.#flow(), fraction, chosen))
  }

  reduceByKey(combine: Combine): Dataset {
    return this.#shuffle('pair', this.#admit({ kind: 'reduceByKey', combine }, combine))
  }

  groupByKey(): Dataset {
    return this.#shuffle('pair', { kind: 'groupByKey' })
  }

  distinct(): Dataset {
    return this.#shuffle('key', { kind: 'distinct' })
  }

  sortBy(keyOf: KeyOf, order = 'ascending'): Dataset {
    if (order !== 'ascending' && order !== 'descending')
      throw new Refusal(`sortBy's order is 'ascending' or 'descending', not ${show(order)}`)
    const isDescending = order === 'descending'
    return this.#shuffle('value', this.#admit({ kind: 'sortBy', keyOf, isDescending }, keyOf))
  }

  through(definition: unknown): Dataset {
    const { input: _input, output: _output, reducers, ...job } = checkJob(definition)
    const aggregation: Aggregation = { kind: 'job', job }
    this.#planning.watch(aggregation, job, 'through')
    return this.#shuffle('pair', aggregation, reducers)
  }

  join(other: Dataset): Dataset {
    return this.#join('join', other)
  }

  leftJoin(other: Dataset): Dataset {
    return this.#join('leftJoin', other)
  }

  fullJoin(other: Dataset): Dataset {
    return this.#join('fullJoin', other)
  }

  semiJoin(other: Dataset): Dataset {
    return this.#join('semiJoin', other)
  }

  antiJoin(other: Dataset): Dataset {
    return this.#join('antiJoin', other)
  }

  union(other: Dataset): Dataset {
    checkDataset('union', other)
    return this.#derive(async () => (await Promise.all([this.#flow(), other.#flow()])).flat())
  }

  cache(): Dataset {
    const site = this.#planning.callSite()
    return this.#derive(async () =>
      flowOf(await materialise('cache', site, await this.#flow(), this.#planning)),
    )
  }

  count(): Promise<unknown> {
    return this.#summarise({ kind: 'count' }, ([count = 0]) => count)
  }

  reduce(combine: Combine): Promise<unknown> {
    return this.#summarise(this.#admit({ kind: 'reduce', combine }, combine), ([folded]) => folded)
  }

  take(count: number): Promise<unknown> {
    checkCount('take', count)
    return this.#summarise({ kind: 'take', count }, (items) => items)
  }

  top(count: number, keyOf?: KeyOf): Promise<unknown> {
    checkCount('top', count)
    const top: Aggregation = { kind: 'top', count, keyOf }
    return this.#summarise(keyOf === undefined ? top : this.#admit(top, keyOf), (items) => items)
  }

  collect(): Promise<unknown[]> {
    return this.#planning.act('collect', async (site) =>
      collect(passOn('collect', site, await this.#flow()), this.#planning),
    )
  }

  /** A step that nothing else has asked for writes straight to the output, as a plain job would. */
  write(format: OutputSpec = 'text', options: unknown = ''): Promise<void> {
    return this.#planning.act('write', async (site) => {
      checkOutput(format)
      const { folder, partitionBy = this.#planning.partitionBy ?? [] } = writeOptionsOf(options)
      const origin = this.#origin
      const isFused = origin instanceof StepOrigin && origin.computation !== undefined
      const destination: Destination = {
        kind: 'write',
        format,
        folder,
        layout: { partitionBy },
        shape: isFused ? origin.shape : 'value',
        operations: isFused ? this.#operations() : [],
      }
      this.#planning.watch(destination, format, 'write')
      const computation = (isFused && (await origin.computation?.())) || passOn('', site, await this.#flow())
      await write({ ...computation, site }, destination, this.#planning)
    })
  }

  #operations(): Operation[] {
    const operations: Operation[] = []
    for (let link = this.#chain; link; link = link.before) operations.push(link.last)
    return operations.reverse()
  }

  async #flow(): Promise<Flow> {
    return followedBy(await this.#origin.flow(), this.#operations())
  }

  /** Checks the user's function that an operation or an aggregation holds, and watches its variables. */
  #admit<const Holder extends Operation | Aggregation>(holder: Holder, given: unknown): Holder {
    const method = holder.kind
    if (typeof given !== 'function') throw new Refusal(`${method} takes a function, not ${show(given)}`)
    if (isAsync(given)) throw new Refusal(`${method} cannot take an async function; ${NO_WAITING}`)
    this.#planning.watch(holder, given, method)
    return holder
  }

  #then(kind: 'map' | 'flatMap' | 'filter' | 'mapValues', call: ItemFunction): Dataset {
    const last = this.#admit({ kind, call }, call)
    return new Dataset(this.#planning, this.#origin, { last, before: this.#chain })
  }

  #derive(flow: () => Promise<Flow>): Dataset {
    return new Dataset(this.#planning, { flow: lazily(flow) })
  }

  #shuffle(shape: Shape, aggregation: Aggregation, reducers = this.#planning.partitions): Dataset {
    const site = this.#planning.callSite()
    const compile = (): Promise<Computation> => this.#computation(aggregation, site, reducers)
    return new Dataset(this.#planning, new StepOrigin(compile, shape, this.#planning))
  }

  #summarise(aggregation: Aggregation, pick: (items: unknown[]) => unknown): Promise<unknown> {
    return this.#planning.act(aggregation.kind, async (site) =>
      pick(await collect(await this.#computation(aggregation, site, 1), this.#planning)),
    )
  }

  async #computation(aggregation: Aggregation, site: string, reducers: number): Promise<Computation> {
    return { name: aggregation.kind, site, flow: await this.#flow(), aggregation, reducers }
  }

  #join(kind: JoinKind, other: Dataset): Dataset {
    checkDataset(kind, other)
    const site = this.#planning.callSite()
    return this.#derive(() => join({ kind, site }, [this.#asSide(), other.#asSide()], this.#planning))
  }

  #asSide(): Side {
    this.#side ??= sideOf(() => this.#flow(), this.#planning)
    return this.#side
  }
}

function checkCount(method: string, count: number): void {
  if (!Number.isInteger(count) || count < 0)
    throw new Refusal(`${method} takes a whole number of items, not ${show(count)}`)
}

function checkDataset(method: string, other: unknown): void {
  if (!(other instanceof Dataset))
    throw new Refusal(`${method} takes a dataset, not ${show(other)}; p.from(items) makes one of an array`)
}
