# A breaker and a repairer learn in turns, on the built-in drift scripts. Tuned on drift-validation.
run:
  steps: 32
tasks:
  train: drift-train
  eval: drift-test
selfplay:
  enabled: true
rollout:
  tasks_per_step: 8
  group_size: 8
  max_tokens: 56
  temperature: 0.8
learn:
  learning_rate: 4.0e-4
  penalty_weight: 0.25
