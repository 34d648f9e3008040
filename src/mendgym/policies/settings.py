"""Which model to run, and how. Importing this does not import torch."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from mendgym.core.network import split_url
from mendgym.core.settings import Settings

SERVED_MAX_TOKENS = 1024
"""A served model writes its own opening, and tends to explain itself."""


class ModelSettings(Settings):
    name: str = Field(default="HuggingFaceTB/SmolLM2-135M-Instruct", min_length=1)
    """A Hugging Face name, a model or adapter folder, or a run folder."""
    lora_rank: PositiveInt = 16
    lora_alpha: PositiveInt = 32
    path: Literal["auto", "tree", "plain"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    memory_gb: PositiveFloat | None = None
    """What the model and its work may take on the device. By default, most of what it has."""
    context_size: PositiveInt | None = None
    """Use no more of the model's context than this many tokens."""

    @property
    def is_served(self) -> bool:
        return self.name.startswith(("ollama:", "openai:"))


class ServedSettings(Settings):
    """For a model named `ollama:NAME` or `openai:NAME`."""

    base_url: str | None = None
    context_size: PositiveInt = 8192
    concurrency: PositiveInt = 4
    timeout_seconds: PositiveFloat = 300
    retries: NonNegativeInt = 5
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
