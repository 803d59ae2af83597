// Loaded into a peer before its own code, so that its clock is CLOCK_AHEAD_MS ahead from the start.

const { now } = Date
const aheadMs = Number(process.env.CLOCK_AHEAD_MS)
Date.now = () => now() + aheadMs
