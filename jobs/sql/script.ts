// What a client needs to know of a script's text. This loads DuckDB.

export { pathsOf } from './script/read.ts'
export { splitStatements } from './script/statements.ts'
