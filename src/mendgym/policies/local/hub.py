"""Whether to load a model from the cache alone."""

import logging
from pathlib import Path

import httpx
from huggingface_hub import constants, try_to_load_from_cache

logger = logging.getLogger(__name__)


def only_in_cache(name: str) -> bool:
    """For a cached model whose hub is out of reach, which transformers would retry for minutes."""
    if constants.HF_HUB_OFFLINE or Path(name).exists():
        return False
    if not isinstance(try_to_load_from_cache(name, "config.json"), str):
        return False
    try:
        httpx.head(constants.ENDPOINT, timeout=5)
    except httpx.TransportError as error:
        logger.warning("The hub is out of reach (%s), so %s comes from the cache.", error, name)
        return True
    return False
