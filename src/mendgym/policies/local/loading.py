"""From a model's name to a policy."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import torch
import transformers
from peft import LoraConfig, PeftConfig, PeftModel, get_peft_model
from safetensors import SafetensorError
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from mendgym.core.errors import InputError
from mendgym.policies.local.attention import tree_obstacle
from mendgym.policies.local.diffusion.checkpoints import choose_layout, read_config
from mendgym.policies.local.diffusion.policy import DiffusionPolicy
from mendgym.policies.local.hardware import choose_device, choose_dtype, keep_freed_memory
from mendgym.policies.local.memory import MemoryPlan, Shape
from mendgym.policies.local.policy import LocalPolicy
from mendgym.policies.settings import DiffusionSettings, ModelSettings

logger = logging.getLogger(__name__)


def load_policy(
    settings: ModelSettings,
    *,
    training_seed: int | None = None,
    diffusion: DiffusionSettings | None = None,
) -> LocalPolicy:
    """With `training_seed`, the policy has a trainable adapter: the model's own, or a new one."""
    keep_freed_memory()
    transformers.logging.disable_progress_bar()
    device = choose_device(settings.device)
    dtype = choose_dtype(settings.precision, device)
    has_adapter = (Path(settings.name) / "adapter_config.json").is_file()
    base_name, rank = settings.name, settings.lora_rank
    if has_adapter:
        with _loading(settings.name):
            adapter = PeftConfig.from_pretrained(settings.name)
        base_name, rank = str(adapter.base_model_name_or_path), getattr(adapter, "r", rank)
    with _loading(base_name):
        config = read_config(base_name)
        shape = Shape.of(config)
    has_tokenizer = (Path(settings.name) / "tokenizer_config.json").is_file()
    tokenizer = _load_tokenizer(settings.name if has_tokenizer else base_name, config)
    diffusion = diffusion or DiffusionSettings()
    layout = choose_layout(settings.name, config, tokenizer, diffusion)
    tree, trains = _chooses_tree(config, settings), training_seed is not None
    if layout and not tree:
        obstacle = tree_obstacle(config) or "model.path is plain"
        raise InputError(f"a diffusion model needs the prefix tree, but {obstacle}")
    memory = MemoryPlan(shape, device, dtype, tree, rank if trains else 0, settings.memory_gb)
    memory.require_room(prompt=0, reply=0)  # Before the weights are read, which could be fatal.
    with _loading(base_name):
        base = AutoModelForCausalLM.from_pretrained(
            base_name, config=config, dtype=dtype, use_safetensors=True, trust_remote_code=False
        )

    model: PreTrainedModel | PeftModel = base
    if has_adapter:
        with _loading(settings.name):
            model = PeftModel.from_pretrained(base, settings.name, is_trainable=trains)
    elif training_seed is not None:
        model = _with_new_adapter(base, settings, training_seed)
    model.to(device)

    path, precision = "prefix-tree" if tree else "plain", str(dtype).removeprefix("torch.")
    logger.info("Loaded %s: %s, %s, %s path", settings.name, device, precision, path)
    parts = (model, tokenizer, memory)
    policy = DiffusionPolicy(*parts, layout, diffusion) if layout else LocalPolicy(*parts)
    if settings.context_size and policy.fits(settings.context_size):
        policy.context_limit = settings.context_size
    return policy


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"cannot load the model {name!r}: {cause}") from error


def _load_tokenizer(name: str, config: PreTrainedConfig) -> PreTrainedTokenizerBase:
    with _loading(name):
        tokenizer: PreTrainedTokenizerBase = AutoTokenizer.from_pretrained(
            name, config=config, trust_remote_code=False
        )
    if not tokenizer.chat_template:
        raise InputError(f"the model {name!r} has no chat template; use an instruction-tuned one")
    return tokenizer


def _with_new_adapter(base: PreTrainedModel, settings: ModelSettings, seed: int) -> PeftModel:
    config = LoraConfig(
        task_type="CAUSAL_LM",
        r=settings.lora_rank,
        lora_alpha=settings.lora_alpha,
        target_modules="all-linear",
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return cast(PeftModel, get_peft_model(base, config))


def _chooses_tree(config: PreTrainedConfig, settings: ModelSettings) -> bool:
    if settings.path == "plain":
        return False
    obstacle = tree_obstacle(config)
    if obstacle and settings.path == "tree":
        raise InputError(f"model.path=tree is not possible: {obstacle}")
    if obstacle:
        logger.info("Using the slower plain path: %s", obstacle)
    return obstacle is None
