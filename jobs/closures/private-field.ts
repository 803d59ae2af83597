// The bundler turns each private member into a WeakMap, so that it can be read from outside its class. A
// WeakMap is very slow to add to, so the instrumented script uses this instead, which acts like one.

export interface PrivateField {
  has(owner: unknown): boolean
  get(owner: object): unknown
  set(owner: object, value: unknown): void
}

/** A subclass of this adds its fields to the object that it is given. */
class Adopter {
  constructor(owner: object) {
    // biome-ignore lint/correctness/noConstructorReturn: that is its whole purpose.
    return owner
  }
}

export function privateField(onAdd?: (owner: object, field: PrivateField) => void): PrivateField {
  class Holder extends Adopter {
    #value: unknown

    static readonly field: PrivateField = {
      has: (owner) => #value in Object(owner),
      get: (owner) => (owner as Holder).#value,
      set(owner, value) {
        const isNew = !(#value in owner)
        const holder = isNew ? new Holder(owner) : (owner as Holder)
        holder.#value = value
        if (isNew) onAdd?.(owner, Holder.field)
      },
    }
  }
  return Holder.field
}
