# Reinforcement learning alone on the built-in SQL tasks. Tuned on sql-validation.
# docs/training.md explains each setting.
run:
  steps: 54
tasks:
  train: sql-train
  eval: sql-test
rollout:
  tasks_per_step: 6
  group_size: 16  # Large groups find rare successes, and their shared prompt is computed once.
  max_tokens: 48
  temperature: 0.8
learn:
  learning_rate: 4.0e-4
  penalty_weight: 0.25  # Scales negative advantages, which keeps a weak model stable.
  min_advantage: 0.5  # A sample of the failures stands for them all, which shortens training.
