"""A diffusion model's results under several ways of decoding."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import TYPE_CHECKING, cast

from mendgym.core.aup import aup
from mendgym.core.policy import Policy
from mendgym.policies.settings import DiffusionSettings
from mendgym.workflows.results import Json

if TYPE_CHECKING:
    from mendgym.policies.local.diffusion.policy import DiffusionPolicy

_FIGURES = ("solved", "rate", "tpf", "reply_tokens", "tokens_per_second")


def as_diffusion(policy: Policy) -> "DiffusionPolicy | None":
    """Without importing torch, which a served model does not need."""
    return cast("DiffusionPolicy", policy) if hasattr(policy, "denoising") else None


def sweep(
    policy: "DiffusionPolicy",
    settings: DiffusionSettings,
    own: Json,
    measure: Callable[[str, bool], Json],
) -> Json:
    """What to add to `own`, the evaluation under the policy's own settings.

    `measure` is given a name for the way of decoding, and whether that samples.
    """

    def under(**changes: object) -> Json:
        denoising = policy.denoising.model_copy(update=changes)
        is_sampled = changes.get("top_k", 1) != 1
        is_own = denoising == policy.denoising and not is_sampled
        with policy.decoding_by(denoising):
            result = own if is_own else measure("-".join(map(str, changes.values())), is_sampled)
        return changes | {name: result[name] for name in _FIGURES}

    more: Json = {}
    if settings.sweep:
        dynamic = "low_confidence_dynamic"
        more["sweep"] = [under(remasking=dynamic, threshold=each) for each in settings.sweep]
        more["aup"] = _aup(more["sweep"], more["sweep"])
    if settings.compare_remasking or settings.compare_top_k:
        strategies = settings.compare_remasking or [policy.denoising.remasking]
        pairs = product(strategies, settings.compare_top_k or [1])
        more["variants"] = [under(remasking=name, top_k=top_k) for name, top_k in pairs]
    return more


def compare_speed(before: Json, after: Json) -> Json:
    """Both AUPs weigh accuracy against the better of the two."""
    change = {"tpf_ratio": after["tpf"] / before["tpf"]}
    if "sweep" in before:
        both = [*before["sweep"], *after["sweep"]]
        change["aup"] = [_aup(each["sweep"], both) for each in (before, after)]
    return change


def _aup(points: Sequence[Json], compared: Sequence[Json]) -> float:
    best = 100 * max(each["rate"] for each in compared)
    return aup([(each["tpf"], 100 * each["rate"]) for each in points], best)
