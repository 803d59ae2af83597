import { Packr } from 'msgpackr'

/** Plain MessagePack, so that every stored value can be read on its own. */
export const codec = new Packr({ useRecords: false })
