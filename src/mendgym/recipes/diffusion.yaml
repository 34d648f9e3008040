# Converts the model to block diffusion, then trains it to fill more tokens in each forward pass.
# Tuned on sql-validation.
run:
  steps: 80
tasks:
  train: sql-train
  eval: sql-test
  renamed_copies: 1  # So that names are read from the prompt, and not learnt by heart.
diffusion:
  convert: true
  block_size: 16
  threshold: 0.98  # So small a model is overconfident: 0.9 costs it ten points.
  sweep: [0.8, 0.95, 0.98]
supervised:
  epochs: 0.9
  learning_rate: 1.5e-3
rollout:
  tasks_per_step: 8
  group_size: 4
  max_tokens: 64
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
  correct_mismatch: false  # So that diffusion.shrink can be raised.
  micro_batch_tokens: 2048
