# Run it from the repository's root. It shows the wiring: so few tasks teach nothing.
run:
  steps: 3
tasks:
  environment: examples/reversal.py:Reversal
  train: examples/words.jsonl
rollout:
  max_tokens: 16
  max_turns: 2
eval:
  limit: 0
