# Converts the model to block diffusion, then trains it to fill more tokens in each forward pass.
# Tuned on sql-validation.
run:
  steps: 30
tasks:
  train: sql-train
  eval: sql-test
diffusion:
  convert: true
  block_size: 16
  threshold: 0.99  # So small a model is overconfident: 0.9 costs it ten points.
  shrink: 2  # Tokens are taught in states with more masks than they were drawn from, which adds speed.
  sweep: [0.8, 0.95, 0.99]
supervised:
  epochs: 1.75
  learning_rate: 1.5e-3
rollout:
  tasks_per_step: 8
  group_size: 4
  max_tokens: 48
  temperature: 1.0
rewards:
  weights: {speed: 0.5}
learn:
  learning_rate: 3.0e-4
  penalty_weight: 0.25
  guided: true  # Otherwise nothing pulls back the tasks that haste has lost.
  advantage: decoupled
  reduction: sequence
  nll_weight: 0.5
  correct_mismatch: false
  micro_batch_tokens: 2048
