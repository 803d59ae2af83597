// The names of a task's files within the job's output.

/** What decides them, beside the task's own work. */
export interface Position {
  /** The step's folder within the output, or '' for the output itself. */
  folder: string
  /** The task's number within its phase. */
  index: number
}

/** The number in the name of a task's files. */
export function serial(index: number): string {
  return String(index).padStart(5, '0')
}

/** For the side outputs of a pipeline's step that writes nothing else. */
export function stepFolder(step: number): string {
  return `_step-${step}`
}

/** What a part or a side output would be called, had the same task stood elsewhere. */
export function renamed(path: string, from: Pick<Position, 'folder'>, to: Position): string {
  const below = from.folder ? path.slice(from.folder.length + 1) : path
  const renumbered = below.replace(/(?<=(?:^|\/)(?:part|_map|_reduce)-)\d+(?=[^/]*$)/, serial(to.index))
  return to.folder ? `${to.folder}/${renumbered}` : renumbered
}
