# Teaches the line that repairs a mined change, from the evidence on it. See docs/migration.md.
run:
  steps: 6
tasks:
  train: upgrade-train
  eval: upgrade-test
  prompt: compact
  renamed_copies: 12  # The training libraries are few, so their names are varied.
supervised:
  epochs: 1
  tasks_per_step: 8
  learning_rate: 1.0e-3
  reserved: 0.25  # Episodes on changes that were taught would nearly all succeed.
rollout:
  tasks_per_step: 6
  group_size: 4
  max_tokens: 64
  temperature: 0.8
learn:
  guided: true
  learning_rate: 2.0e-4
  schedule: linear
  penalty_weight: 0.25
