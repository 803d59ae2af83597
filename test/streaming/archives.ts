// Makes archives, including ones that no tool would.

import { crc32, deflateRawSync } from 'node:zlib'

/** A member is `[name, contents, type, link target]`. */
export function tar(members) {
  const blocks = members.flatMap(([name, contents = '', type = '0', target = '']) => {
    const header = Buffer.alloc(512)
    header.write(name, 0, 100)
    header.write(contents.length.toString(8), 124)
    header.write(' '.repeat(8) + type + target, 148)
    const sum = header.reduce((total, byte) => total + byte, 0)
    header.write(`${sum.toString(8)}\0`, 148)
    return [header, Buffer.from(contents), Buffer.alloc(-contents.length & 511)]
  })
  return Buffer.concat([...blocks, Buffer.alloc(1024)])
}

/** A member is `[name, contents, checksum]`. */
export function zip(members) {
  const [bodies, records] = [[], []]
  for (const [name, contents, checksum = crc32(contents)] of members) {
    const packed = deflateRawSync(contents)
    const record = Buffer.alloc(46)
    record.write('PK\x01\x02')
    record.writeUInt16LE(8, 10)
    record.writeUInt32LE(checksum, 16)
    record.writeUInt32LE(packed.length, 20)
    record.writeUInt32LE(contents.length, 24)
    record.writeUInt16LE(name.length, 28)
    record.writeUInt32LE(Buffer.concat(bodies).length, 42)
    bodies.push(Buffer.from('PK\x03\x04'.padEnd(30, '\0')), packed)
    records.push(record, Buffer.from(name))
  }
  const end = Buffer.from('PK\x05\x06'.padEnd(22, '\0'))
  end.writeUInt16LE(members.length, 10)
  end.writeUInt32LE(Buffer.concat(records).length, 12)
  end.writeUInt32LE(Buffer.concat(bodies).length, 16)
  return Buffer.concat([...bodies, ...records, end])
}
