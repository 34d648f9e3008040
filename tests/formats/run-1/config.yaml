run:
  dir: run
  method: reinforcement
  seed: 0
  steps: 2
  episodes: null
  epochs: null
  minutes: null
  checkpoint_seconds: 60.0
  keep_checkpoints: 1
  trackers: []
model:
  name: model
  lora_rank: 16
  lora_alpha: 32
  path: auto
  precision: float32
  device: auto
tasks:
  families: null
  difficulties: null
  limit: null
  train: tasks.jsonl
  validation: null
  eval: tasks.jsonl
  environment: null
rollout:
  tasks_per_step: 1
  group_size: 3
  max_tokens: 20
  max_turns: 1
  temperature: 0.8
  top_p: 1.0
rewards:
  functions: []
  weights: {}
learn:
  learning_rate: 0.0004
  warmup_steps: 0
  schedule: constant
  final_rate_share: 0.1
  max_grad_norm: 1.0
  micro_batch_tokens: 512
  average_weights: true
  advantage: group
  decoupled_scale: batch
  penalty_weight: 0.25
  updates_per_batch: 1
  clip_low: 0.2
  clip_high: 0.2
  reduction: token
  mask_truncated: false
  kl_weight: 0.0
  kl_estimator: k3
  nll_weight: 0.0
  correct_mismatch: true
  max_importance: 2.0
  guided: false
  guided_weight: 1.0
critic:
  enabled: false
  model: null
  layers: null
  learning_rate: 0.0003
  updates_per_batch: 1
  clip: 0.2
  predicts: reward
  gae_over: token
  gae_gamma: 1.0
  gae_lambda: 1.0
  pretrain: none
  pretrain_steps: 10
  pretrain_passes: 1.0
  fit_explained_variance: 0.3
  fit_bias: 0.1
  fit_correlation: 0.5
dynamic:
  enabled: false
  max_rounds: 3
  min_pass_rate: 0.0
  max_pass_rate: 1.0
replay:
  enabled: false
  max_age: 100
curriculum:
  by: none
  explore: 0.2
  levels: null
  window: 5
  promote_above: 0.75
  demote_below: 0.4
supervised:
  epochs: 0.0
  tasks_per_step: 4
  learning_rate: 0.0003
  source: null
  episodes_per_task: 2
eval:
  limit: null
  every: null
  validation_limit: null
  keep_best: true
