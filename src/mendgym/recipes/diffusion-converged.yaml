# As the diffusion recipe, but reinforcement learning waits until the conversion has stopped gaining.
# That takes over an hour on a CPU. Tuned on sql-validation. See docs/diffusion.md.
run:
  steps: 60
tasks:
  train: sql-train
  validation: sql-validation
  eval: sql-test
  renamed_copies: 1
diffusion:
  convert: true
  block_size: 8  # On a CPU, a pass costs 60% of one over 16 tokens.
  threshold: 0.9
  # From one token a pass, so that a model gains no AUP merely by being more confident.
  sweep: [0.7, 0.9, 0.98, 0.998, 1.0]
supervised:
  epochs: 10  # Only a limit.
  patience: 300
  learning_rate: 1.5e-3
rollout:
  tasks_per_step: 8
  group_size: 4
  max_tokens: 64
  temperature: 1.5  # At 1, the converged model gives a task one reply, which teaches nothing.
rewards:
  weights: {speed: 0.5}
learn:
  learning_rate: 1.0e-4
  penalty_weight: 0.25
  guided: true
  advantage: decoupled
  reduction: sequence
  nll_weight: 0.5
  micro_batch_tokens: 2048
