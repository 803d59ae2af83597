// Notes which properties of top-level objects the job's own code sets. A pool or a logger also changes its own
// properties whenever it is used, and comparing values could not tell those changes from the job's.

/** The last thing that the job did to one property. */
export type Assignment = { deleted: true } | { deleted: false; value: unknown }

export class Assignments {
  private readonly byHolder = new Map<object, Map<string | symbol, Assignment>>()
  private readonly proxies = new Map<object, object>()

  constructor(private readonly isTopLevel: (value: unknown) => boolean) {}

  holders(): Iterable<object> {
    return this.byHolder.keys()
  }

  /** In the order in which they were made. */
  madeTo(holder: object): Iterable<[string | symbol, Assignment]> {
    return this.byHolder.get(holder) ?? []
  }

  /** What to assign through in place of `holder`. Elements are left out, so that filling a long array stays quick. */
  through(holder: unknown): unknown {
    if (!this.isTopLevel(holder) || Array.isArray(holder) || ArrayBuffer.isView(holder)) return holder
    const target = holder as object
    if (!this.proxies.has(target)) this.proxies.set(target, this.proxyFor(target))
    return this.proxies.get(target)
  }

  private proxyFor(holder: object): object {
    const made = new Map<string | symbol, Assignment>()
    this.byHolder.set(holder, made)
    const note = (succeeded: boolean, key: string | symbol, assignment: Assignment): boolean => {
      if (!succeeded) return false
      made.delete(key)
      made.set(key, assignment)
      return true
    }
    const handler: ProxyHandler<object> = {
      get: (_, key) => Reflect.get(holder, key),
      set: (_, key, value) => note(Reflect.set(holder, key, value), key, { deleted: false, value }),
      deleteProperty: (_, key) => note(Reflect.deleteProperty(holder, key), key, { deleted: true }),
    }
    return new Proxy({}, handler)
  }
}
