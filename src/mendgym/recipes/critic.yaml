# The quickstart's tasks, with a value model in place of the group baseline.
run:
  minutes: 24
tasks:
  train: sql-train
  eval: sql-test
rollout:
  tasks_per_step: 6
  group_size: 16
  max_tokens: 48
  temperature: 0.8
learn:
  learning_rate: 4.0e-4
  penalty_weight: 0.25
critic:
  enabled: true
