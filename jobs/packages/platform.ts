// What a machine is, as far as native code cares, and what a job's packages ask of one.

import { cLibrary } from '../process/linux.ts'

/** The first three are spelt as in package.json. `abi` is Node's `process.versions.modules`. */
export interface Platform {
  os: string
  cpu: string
  /** Only Linux has one. */
  libc?: string
  abi: string
}

/** The platforms that one build runs on. Each list is read as npm reads it, and one that is absent allows all. */
export type Build = { [Trait in keyof Platform]?: string[] }

/** A package with native code. A machine must suit one of its builds. */
export interface Need {
  name: string
  builds: Build[]
}

export function thisPlatform(): Platform {
  const { platform: os, arch: cpu, versions } = process
  return { os, cpu, libc: cLibrary(), abi: versions.modules }
}

export function suits(platform: Platform, build: Build): boolean {
  return Object.entries(build).every(([trait, list = []]) => {
    const value = platform[trait as keyof Platform]
    const allowed = list.filter((entry) => !entry.startsWith('!'))
    return !list.includes(`!${value}`) && (allowed.length === 0 || allowed.includes(value as string))
  })
}

export function unmetNeed(platform: Platform, needs: Need[]): Need | undefined {
  return needs.find(({ builds }) => !builds.some((build) => suits(platform, build)))
}

/** For a job that none of these platforms can run. */
export function explainUnmet(platforms: Platform[], needs: Need[]): string {
  const unmet = new Set(platforms.flatMap((platform) => unmetNeed(platform, needs) ?? []))
  const builds = [...unmet].flatMap((need) => need.builds)
  const hasAbi = builds.some(({ abi }) => abi)
  const nameOfPlatform = ({ os, cpu, libc, abi }: Platform): string =>
    nameOf({ os: [os], cpu: [cpu], libc: libc ? [libc] : [], abi: hasAbi ? [abi] : [] })
  const installed = [...unmet].map(
    (need) => `${need.name} is installed for ${listOf(need.builds.map(nameOf))}`,
  )
  return (
    `no peer can run the job's packages: ${installed.join('; ')}, and the peers are ` +
    `${listOf(platforms.map(nameOfPlatform))}. Install the packages for the peers' platform too, or submit from a machine like them`
  )
}

function nameOf({ os = [], cpu = [], libc = [], abi = [] }: Build): string {
  const name = [os, cpu, libc].flatMap((list) => list.join('/') || []).join('-')
  return abi.length > 0 ? `${name} with Node's ABI ${abi.join('/')}` : name
}

function listOf(names: string[]): string {
  return [...new Set(names)].sort().join(', ')
}
