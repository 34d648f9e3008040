"""Writes a model of SmolLM2-135M's shape with random weights, to measure time and memory.

Its replies are noise that runs to the token limit. No draft is accepted and no opening is shared,
which is the worst case for the prefix tree.
"""

import argparse
from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from mendgym.policies.settings import ModelSettings

SHAPE = {
    "vocab_size": 49152,
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "max_position_embeddings": 32768,
    "tie_word_embeddings": True,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tokenizer", default=ModelSettings().name)
    options = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(options.tokenizer)
    end = tokenizer.eos_token_id
    config = AutoConfig.for_model("llama", eos_token_id=end, pad_token_id=end, **SHAPE)
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(options.folder)
    tokenizer.save_pretrained(options.folder)
    print(f"{model.num_parameters() / 1e6:.0f} million weights in {options.folder}")


if __name__ == "__main__":
    main()
