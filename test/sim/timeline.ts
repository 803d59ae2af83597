interface Appointment {
  atMs: number
  order: number
  action: () => void
}

const MOST_PENDING = 50_000

const precedes = (a: Appointment, b: Appointment) => (a.atMs - b.atMs || a.order - b.order) < 0

/** Virtual time: a heap of actions, run in order of time and then of scheduling. */
export class Timeline {
  nowMs = 0
  private readonly heap: Appointment[] = []
  private scheduled = 0

  after(delayMs: number, action: () => void): void {
    const { heap } = this
    if (heap.length > MOST_PENDING) throw new Error('work multiplies without end')
    const added = { atMs: this.nowMs + delayMs, order: this.scheduled++, action }
    let slot = heap.length
    for (; slot > 0 && precedes(added, heap[(slot - 1) >> 1]); slot = (slot - 1) >> 1) {
      heap[slot] = heap[(slot - 1) >> 1]
    }
    heap[slot] = added
  }

  /** Runs the next action, unless it is due after `endMs`. */
  step(endMs: number): boolean {
    const next = this.heap[0]
    if (!next || next.atMs > endMs) {
      this.nowMs = endMs
      return false
    }
    this.removeFirst()
    this.nowMs = next.atMs
    next.action()
    return true
  }

  private removeFirst(): void {
    const { heap } = this
    const last = heap.pop() as Appointment
    let slot = 0
    for (let child = 1; child < heap.length; child = 2 * slot + 1) {
      if (child + 1 < heap.length && precedes(heap[child + 1], heap[child])) child++
      if (!precedes(heap[child], last)) break
      heap[slot] = heap[child]
      slot = child
    }
    if (heap.length > 0) heap[slot] = last
  }
}
