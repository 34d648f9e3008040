"""Which model to run, and how. Importing this does not import torch."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from mendgym.core.errors import InputError
from mendgym.core.network import split_url
from mendgym.core.settings import Listed, Settings

SERVED_MAX_TOKENS = 1024
"""A served model writes its own opening, and tends to explain itself."""


class ModelSettings(Settings):
    name: str = Field(default="HuggingFaceTB/SmolLM2-135M-Instruct", min_length=1)
    """A Hugging Face name, or a model, adapter or run folder, with safetensors weights."""
    tuning: Literal["lora", "qlora", "full"] = "lora"
    """An adapter; an adapter on 4-bit weights; or all of the weights, held in float32."""
    lora_rank: PositiveInt = 16
    """Of a new adapter, on every linear layer."""
    lora_alpha: PositiveInt = 32
    """Likewise."""
    path: Literal["auto", "tree", "plain"] = "auto"
    """The prefix tree is quicker, where the architecture allows it."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    memory_gb: PositiveFloat | None = None
    """What the model and its work may take on the device. By default, most of what it has."""
    context_size: PositiveInt | None = None
    """Use no more of the model's context than this many tokens."""
    chat_template: str | None = None
    """A Jinja file, to use instead of the model's own template."""
    sharded: bool = False
    """Spread the frozen weights over the processes, by FSDP. So does accelerate's FSDP setting."""

    @property
    def is_served(self) -> bool:
        return self.name.startswith(("ollama:", "openai:"))


Remasking = Literal[
    "sequential", "low_confidence_static", "low_confidence_dynamic", "entropy_bounded"
]
SpeedReward = Literal["gated", "ungated", "none"]
Threshold = Annotated[float, Field(ge=0, le=1)]


class Denoising(Settings):
    remasking: Remasking = "low_confidence_dynamic"
    """Which of a pass's draws are kept."""
    threshold: Threshold = 0.9
    """The confidence above which `low_confidence_dynamic` keeps a draw."""
    entropy_bound: PositiveFloat = 0.35
    """The nats that the draws kept by `entropy_bounded` may sum to."""
    steps_per_block: PositiveInt | None = None
    """The most passes for a block; by default, its size."""
    top_k: NonNegativeInt = 0
    """Draw from only this many tokens. 0 is all."""
    shrink: PositiveInt = 1
    """Score this many steps of a block in one state. Above 1 it is quicker, and inexact."""


class DiffusionSettings(Denoising):
    """For a block-diffusion model, or one that is to become one."""

    convert: bool = False
    """Make an ordinary model a diffusion one, by the run's supervised training."""
    block_size: PositiveInt | None = None
    """By default the checkpoint's own, or 16 for a conversion."""
    mask_token: str | None = None
    """By default the checkpoint's own, or its last spare control token for a conversion."""
    speed_reward: SpeedReward = "gated"
    """`gated` pays right answers for few passes. `ungated` pays any answer its tokens per pass."""
    min_tpf_spread: float = Field(default=0.01, ge=0)
    """Dynamic sampling drops a group whose tokens per forward differ by less."""
    sweep: Listed[Threshold] = ()
    """Thresholds at which to evaluate too, for AUP."""
    compare_remasking: Listed[Remasking] = ()
    """Strategies under which to evaluate too."""
    compare_top_k: Listed[NonNegativeInt] = ()
    """Values of top-k for each of those. Any but 1 samples."""

    def require_unused(self, model: str) -> None:
        for name, setting in type(self).model_fields.items():
            if getattr(self, name) != setting.default:
                raise InputError(
                    f"diffusion.{name} is for block-diffusion models, and {model} is an ordinary "
                    "one; `mendgym convert` makes one of a local model"
                )


class ServedSettings(Settings):
    """For a model named `ollama:NAME` or `openai:NAME`."""

    base_url: str | None = None
    """By default, the usual one for that API."""
    context_size: PositiveInt = 8192
    """In tokens."""
    concurrency: PositiveInt = 4
    """Requests at one time."""
    timeout_seconds: PositiveFloat = 300
    """For each."""
    retries: NonNegativeInt = 5
    """Of each, with backoff."""
    cache: bool = True
    """Keep greedy replies on disk. Sampled ones never are: a repeated prompt must explore."""
    prefill: bool = False
    """Open each reply as training does. Only some servers and templates continue such a message."""

    @field_validator("base_url")
    @classmethod
    def _holds_no_password(cls, url: str | None) -> str | None:
        if url is not None:
            if "?" in url:  # Not quoted, since a query may hold a key.
                raise ValueError("it may not have a query; keys come from the environment")
            split_url(url if "://" in url else f"http://{url}")
        return url
