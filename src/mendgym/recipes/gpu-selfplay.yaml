# Self-play on one GPU, over two kinds of script. Unmeasured: it has never been run.
run:
  steps: 240
model:
  name: Qwen/Qwen2.5-Coder-1.5B-Instruct
tasks:
  train: [drift-train, python-train]
  eval: [drift-test, python-test]
selfplay:
  enabled: true
  tasks_per_step: 16
  attempts: 8
  learning_rate: 2.0e-5
rollout:
  tasks_per_step: 32
  group_size: 8
  max_tokens: 256
learn:
  learning_rate: 5.0e-5
