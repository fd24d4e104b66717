// Eight processes append through rotations while they are killed at random, 1,000 times.
import { report } from "./support/index.ts"
import { killTest } from "./support/killTest.ts"

const result = await killTest(1000, 1)
report("acknowledged events", result.acknowledged)
report("rotations", result.rotations)
report("torn lines", result.tornLines)
report("acknowledged events lost", result.lost, "", { atMost: 0 })
report("events repeated", result.repeated, "", { atMost: 0 })
report("places where seq doesn't rise", result.disordered, "", { atMost: 0 })
report("events that a follower missed or got twice", result.followerFaults, "", { atMost: 0 })
