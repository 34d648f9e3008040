# For real queries, where a small untrained model succeeds too rarely to learn quickly from rewards:
# it is taught the references first. Give it tasks.train=FILE and tasks.eval=FILE.
run:
  episodes: 5000
tasks:
  train: null
  eval: null
supervised:
  epochs: 0.6
  learning_rate: 3.0e-4
rollout:
  tasks_per_step: 8
  group_size: 16
  max_tokens: 80
  temperature: 0.8
learn:
  learning_rate: 2.0e-4
  warmup_steps: 4
  penalty_weight: 0.25
