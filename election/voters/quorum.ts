/** The most voters that a cluster of this many peers has. */
export function maxVotersFor(peers: number): number {
  return peers >= 5 ? 5 : 3
}

export function majorityOf(voters: readonly string[]): number {
  return Math.floor(voters.length / 2) + 1
}

export function isMajority(voters: readonly string[], agrees: (id: string) => boolean): boolean {
  return voters.filter(agrees).length >= majorityOf(voters)
}

/** The highest value that a majority of the voters has reached. */
export function reachedByMajority(voters: readonly string[], valueOfVoter: (id: string) => number): number {
  return voters.map(valueOfVoter).sort((a, b) => b - a)[majorityOf(voters) - 1]
}
