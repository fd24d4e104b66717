# A lead, a developer and the developer's tester, together in a git worktree of their own.
#   muster swarm examples/swarms/feature.yml --root-dir ~/my-project
version: 1
swarm:
  name: Feature team
  main: lead
  before:
    - git rev-parse --verify HEAD
  after:
    - git status --short
  instances:
    lead:
      <<: &member
        worktree: true
        disallowed_tools: ["Bash(git push:*)", "Read(.env)"]
      description: Turns a request into small tasks and checks the result
      model: opus
      prompt: Have the developer make each change. Read the diff before you report back.
      connections: [developer]
      allowed_tools: [Read, Grep, Glob, "Bash(git diff:*)", "Bash(git log:*)"]

    developer:
      <<: *member
      description: Writes the code, and commits it once the tester is satisfied
      prompt: Have the tester cover each change, and commit when the tests pass.
      connections: [tester]
      allowed_tools: [Read, Grep, Glob, Edit, Write, "Bash(git add:*)", "Bash(git commit:*)"]

    tester:
      <<: *member
      description: Writes and runs tests, and edits nothing else
      allowed_tools: [Read, Grep, Glob, "Edit(test/**)", "Edit(*.test.*)", "Bash(npm test:*)"]
