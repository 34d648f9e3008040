# Converts the model to block diffusion, then trains it to fill more tokens in each forward pass.
run:
  steps: 40
tasks:
  train: sql-train
  eval: sql-test
diffusion:
  convert: true
  block_size: 16
  sweep: [0.5, 0.7, 0.9]
supervised:
  epochs: 1
  learning_rate: 1.5e-3
rollout:
  tasks_per_step: 6
  group_size: 6
  max_tokens: 48
  temperature: 0.8
learn:
  learning_rate: 1.5e-4
  penalty_weight: 0.25
  guided: true  # Otherwise nothing pulls back the tasks that haste has lost.
  advantage: decoupled
  reduction: sequence
  nll_weight: 0.1
  micro_batch_tokens: 2048
