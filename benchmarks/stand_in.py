"""Writes a model of a realistic size with random weights, to measure time and memory without a hub.

Its replies are noise that runs to the token limit. No draft is accepted and no opening is shared,
which is the worst case for the prefix tree.
"""

import argparse
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from mendgym.policies.local.hardware import choose_device
from mendgym.policies.settings import ModelSettings

SIZES = (
    "vocab_size",
    "hidden_size",
    "intermediate_size",
    "num_hidden_layers",
    "num_attention_heads",
    "num_key_value_heads",
)
SHAPES = {
    "llama-135m": ("llama", (49152, 576, 1536, 30, 9, 3)),
    "qwen2-1.5b": ("qwen2", (151936, 1536, 8960, 28, 12, 2)),
    "qwen3.5-4b": ("qwen3_5_text", (248320, 2560, 9216, 32, 16, 4)),
    "qwen3-8b": ("qwen3", (151936, 4096, 12288, 36, 32, 8)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tokenizer", default=ModelSettings().name)
    options = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(options.tokenizer)
    architecture, sizes = SHAPES[options.shape]
    settings: dict[str, Any] = dict(zip(SIZES, sizes, strict=True))
    settings |= {"max_position_embeddings": 32768, "tie_word_embeddings": True}
    settings |= dict.fromkeys(("eos_token_id", "pad_token_id"), tokenizer.eos_token_id)
    config = AutoConfig.for_model(architecture, **settings)
    torch.manual_seed(0)
    with choose_device("auto"):
        model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(options.folder)
    tokenizer.save_pretrained(options.folder)
    print(f"{model.num_parameters() / 1e9:.2f} billion weights in {options.folder}")


if __name__ == "__main__":
    main()
