# SQL repair on one GPU. Unmeasured: it has never been run.
run:
  steps: 200
model:
  name: Qwen/Qwen2.5-Coder-1.5B-Instruct
tasks:
  train: sql-train
  validation: sql-validation
  eval: sql-test
rollout:
  tasks_per_step: 32
  group_size: 16
  max_tokens: 128
learn:
  learning_rate: 5.0e-5
  warmup_steps: 10
eval:
  every: 25
