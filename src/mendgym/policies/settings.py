"""Which model to run, and how. Importing this does not import torch."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from mendgym.core.settings import Settings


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
