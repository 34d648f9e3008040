# Reinforcement learning alone on the built-in Python tasks. Tuned on python-validation.
run:
  steps: 60
tasks:
  train: python-train
  eval: python-test
rollout:
  tasks_per_step: 6
  group_size: 12
  max_tokens: 72
  temperature: 0.8
learn:
  learning_rate: 4.0e-4
  penalty_weight: 0.25
