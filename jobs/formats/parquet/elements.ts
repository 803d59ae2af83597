// Our types as the elements of a Parquet schema, listed depth first. All but the keys of maps may be null.

import type { SchemaElement } from 'hyparquet-writer'
import type { Field, Scalar } from './schema.ts'

type Annotated = Omit<SchemaElement, 'name'>

/** Each has the older annotation too, which some readers go by. */
const SCALARS: Record<Exclude<Scalar['kind'], 'decimal'>, Annotated> = {
  boolean: { type: 'BOOLEAN' },
  int32: { type: 'INT32' },
  int64: { type: 'INT64' },
  float: { type: 'FLOAT' },
  double: { type: 'DOUBLE' },
  bytes: { type: 'BYTE_ARRAY' },
  string: { type: 'BYTE_ARRAY', converted_type: 'UTF8', logical_type: { type: 'STRING' } },
  json: { type: 'BYTE_ARRAY', converted_type: 'JSON', logical_type: { type: 'JSON' } },
  date: { type: 'INT32', converted_type: 'DATE', logical_type: { type: 'DATE' } },
  timestamp: {
    type: 'INT64',
    converted_type: 'TIMESTAMP_MICROS',
    logical_type: { type: 'TIMESTAMP', unit: 'MICROS', isAdjustedToUTC: true },
  },
}

export function schemaElements(columns: Field[]): SchemaElement[] {
  return [{ name: 'schema', num_children: columns.length }, ...columns.flatMap(elementsOf)]
}

function elementsOf([name, type]: Field): SchemaElement[] {
  const optional = { name, repetition_type: 'OPTIONAL' } as const
  switch (type.kind) {
    case 'struct':
      return [{ ...optional, num_children: type.fields.length }, ...type.fields.flatMap(elementsOf)]
    case 'list':
      return [
        { ...optional, num_children: 1, converted_type: 'LIST', logical_type: { type: 'LIST' } },
        { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
        ...elementsOf(['element', type.element]),
      ]
    case 'map':
      return [
        { ...optional, num_children: 1, converted_type: 'MAP', logical_type: { type: 'MAP' } },
        { name: 'key_value', repetition_type: 'REPEATED', num_children: 2 },
        { name: 'key', repetition_type: 'REQUIRED', ...annotate(type.key) },
        ...elementsOf(['value', type.value]),
      ]
    default:
      return [{ ...optional, ...annotate(type) }]
  }
}

function annotate(type: Scalar): Annotated {
  if (type.kind !== 'decimal') return SCALARS[type.kind]
  const { precision, scale } = type
  const storage: Annotated =
    precision > 18
      ? { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16 }
      : { type: precision > 9 ? 'INT64' : 'INT32' }
  const logical_type = { type: 'DECIMAL', precision, scale } as const
  return { ...storage, converted_type: 'DECIMAL', logical_type, precision, scale }
}
