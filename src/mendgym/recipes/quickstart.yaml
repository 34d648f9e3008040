# Reinforcement learning alone on the built-in SQL tasks: about ten minutes on two cores.
run:
  steps: 80
tasks:
  train: sql-train
  eval: sql-test
rollout:
  tasks_per_step: 4
  group_size: 8
  max_tokens: 56
learn:
  learning_rate: 5.0e-4
