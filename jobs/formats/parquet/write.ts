export { ParquetWriter } from 'hyparquet-writer'
