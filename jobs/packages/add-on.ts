// Reads from a native add-on's own bytes which machines it was compiled for.

import type { Build } from './platform.ts'

const ELF = 0x7f454c46
const MACH_O = 0xcffaedfe
const MACH_O_UNIVERSAL = 0xcafebabe
const WINDOWS = 0x4d5a
const HEADER_BYTES = 20
const ELF_FREEBSD = 9

const ELF_CPUS: Record<number, string> = {
  3: 'ia32',
  21: 'ppc64',
  22: 's390x',
  40: 'arm',
  62: 'x64',
  183: 'arm64',
  243: 'riscv64',
  258: 'loong64',
}
const MACH_O_CPUS: Record<number, string> = { 16777223: 'x64', 16777228: 'arm64' }

/** Node looks up this symbol, followed by its ABI, in an add-on that is written against V8 and not Node-API. */
const VERSIONED_ENTRY = 'node_register_module_v'
/** An older add-on of that kind calls this instead, and has its ABI where only running it would tell. */
const REGISTRATION = 'node_module_register\0'

/** Gives nothing for a file that is no shared library. */
export function buildOf(addOn: Buffer): Build | undefined {
  const machine = addOn.length >= HEADER_BYTES ? machineOf(addOn) : undefined
  const abi = abiOf(addOn)
  return machine && { ...machine, ...(abi && { abi: [abi] }) }
}

function machineOf(addOn: Buffer): Build | undefined {
  if (addOn.readUInt16BE() === WINDOWS) return { os: ['win32'] }
  switch (addOn.readUInt32BE()) {
    case ELF:
      return machineOfElf(addOn)
    case MACH_O:
      return { os: ['darwin'], cpu: [MACH_O_CPUS[addOn.readUInt32LE(4)] ?? 'unknown'] }
    case MACH_O_UNIVERSAL:
      return { os: ['darwin'] }
    default:
      return undefined
  }
}

function machineOfElf(addOn: Buffer): Build {
  const isBigEndian = addOn[5] === 2
  const cpu = [ELF_CPUS[isBigEndian ? addOn.readUInt16BE(18) : addOn.readUInt16LE(18)] ?? 'unknown']
  if (addOn[7] === ELF_FREEBSD) return { os: ['freebsd'], cpu }
  // The names of the libraries that it links to are in its table of strings.
  if (addOn.includes('\0libc.so.6\0')) return { os: ['linux'], cpu, libc: ['glibc'] }
  const isMusl = addOn.includes('\0libc.musl-') || addOn.includes('\0libc.so\0')
  return { os: ['linux'], cpu, ...(isMusl && { libc: ['musl'] }) }
}

/** One that does not say is taken to be for the Node that it was installed with. */
function abiOf(addOn: Buffer): string | undefined {
  const at = addOn.indexOf(VERSIONED_ENTRY)
  if (at < 0) return addOn.includes(REGISTRATION) ? process.versions.modules : undefined
  return addOn.toString('latin1', at + VERSIONED_ENTRY.length, addOn.indexOf(0, at))
}
