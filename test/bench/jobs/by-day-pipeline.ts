import { definePipeline } from 'mrpeer'

export default definePipeline((p) =>
  p
    .read()
    .map((line) => [line.split(',')[2], 1])
    .reduceByKey((a, b) => a + b)
    .write(),
)
