import type { SwarmMembership } from "@muster/contracts"

export const placeInSwarm = ({ name, caller }: SwarmMembership): string =>
  `swarm ${name}${caller ? `, called by ${caller}` : ""}`
