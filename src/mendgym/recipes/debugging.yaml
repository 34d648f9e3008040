# The quickstart's tasks with a second try, which sees what was wrong with the first.
run:
  steps: 30
tasks:
  train: sql-train
  eval: sql-test
rollout:
  tasks_per_step: 6
  group_size: 8
  max_tokens: 48
  max_turns: 2
  temperature: 0.8
learn:
  learning_rate: 4.0e-4
  penalty_weight: 0.25
