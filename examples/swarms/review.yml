# Two reviewers from different vendors read the uncommitted changes at the same time.
#   muster swarm examples/swarms/review.yml --root-dir ~/my-project -p "Review my changes"
version: 1
swarm:
  name: Second opinion
  main: editor
  instances:
    editor:
      description: Collects both reviews and decides what matters
      model: ${REVIEW_MODEL:=sonnet}
      prompt: |
        Give both reviewers the task in one message, so that they work at the same time.
        Check each finding against the code. Report those that hold, the most serious first.
      connections: [correctness, security]
      allowed_tools: [Read, Grep, Glob]

    correctness:
      description: Finds wrong results, unhandled cases and missing tests in a diff
      prompt: Start from `git diff HEAD`. For each finding, give an input that goes wrong.
      allowed_tools: [Read, Grep, Glob, "Bash(git diff:*)", "Bash(git log:*)"]
      disallowed_tools: [Edit, Write]

    security:
      description: Finds unchecked input and leaked secrets in a diff
      provider: codex
      reasoning_effort: high
      prompt: Start from `git diff HEAD`. Change no files.
