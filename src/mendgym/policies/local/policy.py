"""A transformers model as a trainable policy: a sampler and a scorer over the same weights."""

import copy
import random
import re
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

import torch
from peft import PeftConfig, PeftModel, get_peft_model_state_dict
from safetensors import SafetensorError
from torch import nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from transformers.core_model_loading import revert_weight_conversion

from mendgym.core import ranks
from mendgym.core.errors import InputError
from mendgym.core.phases import phase
from mendgym.core.policy import Conversation, Finish, Request, Sampling, Turn
from mendgym.core.reading import Reader
from mendgym.policies.local import base_weights, exporting
from mendgym.policies.local.chat import ChatCodec
from mendgym.policies.local.hardware import BatchSizes
from mendgym.policies.local.memory import MemoryPlan
from mendgym.policies.local.reading import LocalReader
from mendgym.policies.local.sampling.backtracking import with_backtracking
from mendgym.policies.local.sampling.choice import runner_for
from mendgym.policies.local.sampling.plain import PlainSampler
from mendgym.policies.local.sampling.recovering import RecoveringSampler
from mendgym.policies.local.sampling.sampler import PendingReply, RemoteSampler, Sampler
from mendgym.policies.local.sampling.tree import TreeSampler
from mendgym.policies.local.scoring.layers import recomputing_layers
from mendgym.policies.local.scoring.plain import PlainScorer
from mendgym.policies.local.scoring.scorer import Scorer, Scores, States
from mendgym.policies.local.scoring.tree import TreeScorer
from mendgym.policies.local.sharding import ShardedModel
from mendgym.policies.local.templates import ChatTemplate
from mendgym.policies.local.views import network_of

T = TypeVar("T", Scores, States)

_LAYER_NUMBER = re.compile(r"\.(\d+)\.")
_NODES_PER_PROMPT_TOKEN = 4
_PEFT_PREFIX = "base_model.model."


class LocalPolicy:
    layout: object = None
    """How its replies are laid out in blocks, if they are."""
    remote: RemoteSampler | None = None
    """Where one is given, it writes the replies."""

    def __init__(
        self,
        model: PreTrainedModel | PeftModel,
        template: ChatTemplate,
        memory: MemoryPlan,
        *,
        exact: bool,
        int8: bool,
    ) -> None:
        self._exact, self.samples_in_int8 = exact, int8
        self.memory = memory
        self._template, self._tokenizer = template, template.tokenizer
        self._version = 0
        self._is_as_loaded = True
        self._most_nodes: int | None = None
        self._last_nodes = 0
        self._hold(model)
        self._codec = ChatCodec(self._tokenizer, _end_ids(self._network, self._tokenizer), template)
        text_config = self._network.config.get_text_config()
        self.context_limit: int | None = getattr(text_config, "max_position_embeddings", None)
        self.base_name = str(self._network.name_or_path)
        self.sources: list[base_weights.WeightFiles] = []
        """The base weights, and any adapter that was loaded onto them."""
        self.sharded: ShardedModel | None = None
        self.precision = memory.dtype
        self.width: int = self._network.get_output_embeddings().in_features

    @property
    def digests(self) -> list[str]:
        return [each.digest for each in self.sources]

    async def replies(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> AsyncIterator[tuple[int, Turn]]:
        conversations = dict.fromkeys(request.conversation for request in requests)
        contexts = {each: self._context(each, sampling.max_tokens) for each in conversations}
        indices = {
            PendingReply(
                contexts[request.conversation],
                random.Random(request.seed),
                sampling.max_tokens,
                partial(self._codec.is_complete, request.conversation),
                any(message.role == "assistant" for message in request.conversation.messages),
                request.conversation.stop,
                partial(self._is_futile, request),
            ): index
            for index, request in enumerate(requests)
        }
        async for reply in self._sample(list(indices), sampling):
            index = indices[reply]
            turn = Turn(
                self._codec.reply_text(requests[index].conversation, reply.tokens),
                reply.finish or Finish.NO_ROOM,
                reply.context,
                tuple(reply.tokens),
                tuple(reply.logprobs),
                self._version,
                step_map=tuple(reply.step_map),
                overrun=tuple(reply.overrun),
            )
            yield index, turn

    def _is_futile(self, request: Request, tokens: Sequence[int]) -> bool:
        return request.is_futile(self._codec.reply_text(request.conversation, tokens))

    async def _sample(
        self, replies: Sequence[PendingReply], sampling: Sampling
    ) -> AsyncIterator[PendingReply]:
        fitting = []
        for reply in replies:
            if self.fits(len(reply.context) + reply.max_tokens):
                fitting.append(reply)
            else:
                yield reply
        if fitting and self.remote:
            async for reply in self.remote.sample(fitting, sampling):
                yield reply
        elif fitting:
            for reply in with_backtracking(self._recovering, fitting, sampling):
                yield reply

    @property
    def end_ids(self) -> frozenset[int]:
        return self._codec.end_ids

    def fits(self, tokens: int) -> bool:
        return self.context_limit is None or tokens <= self.context_limit

    def require_reply_limit(self, max_tokens: int) -> None:
        """Refuses a limit under which it could not write."""

    def decoding(self, denoising: Mapping[str, object]) -> list[str]:
        """What decides its greedy replies beside its weights, under those changes of settings."""
        return ["vllm"] if self.remote else ["int8"] if self.samples_in_int8 else []

    def token_by_token(self) -> "LocalPolicy":
        """Its weights as an ordinary model, which they are until a conversion has trained them."""
        return self

    def reader(self) -> Reader | None:
        """None if it writes in blocks, and so cannot say what follows a text."""
        if self.layout:
            return None
        head, limit = self._network.get_output_embeddings(), self.context_limit
        return LocalReader(self._tokenizer, head, self.states, self.score, self._recovering, limit)

    def imitate(self, conversation: Conversation, reply: str) -> Turn:
        """The turn in which this policy would have given that reply."""
        ids = self._codec.reply_ids(conversation, reply)
        return Turn(reply, Finish.STOP, self._context(conversation, len(ids)), ids)

    def _context(self, conversation: Conversation, reply_tokens: int) -> tuple[int, ...]:
        """Shortened, as far as the conversation allows, until the reply fits after it."""
        context = self._codec.context(conversation)
        while not self.fits(len(context) + reply_tokens) and (shorter := conversation.shortened()):
            conversation, context = shorter, self._codec.context(shorter)
        return context

    def score(
        self, turns: Sequence[Turn], temperature: float, budget: int | None
    ) -> Iterator[Scores]:
        """The sampled tokens' log-probabilities, with gradients, in micro-batches.

        Of several ranks, each gets only its own share of the turns.
        """
        return self._micro_batches(
            lambda own, n: self._scorer.score(own, temperature, n), turns, budget
        )

    def score_alone(self, turns: Sequence[Turn], temperature: float) -> Iterator[Scores]:
        """As `score`, but for turns that only this rank has."""
        return self._micro_batches(
            lambda own, n: self._scorer.score(own, temperature, n), turns, None, is_shared=False
        )

    def states(self, turns: Sequence[Turn], budget: int | None) -> Iterator[States]:
        return self._micro_batches(self._scorer.states, turns, budget)

    def shrink_micro_batches(self) -> bool:
        """After running out of memory. False if they cannot shrink."""
        if self._most_nodes == 1:
            return False
        self._most_nodes = max(self._last_nodes // 2, 1)
        return True

    def twin(self) -> Self:
        # Seeding deepcopy's memo shares the frozen weights.
        frozen = {id(each): each for each in self._model.parameters() if not each.requires_grad}
        twin = copy.copy(self)
        twin._hold(copy.deepcopy(self._model, frozen))
        twin.remote = self.remote and self.remote.for_twin(twin)
        return twin

    def freeze_all_but_last(self, layers: int) -> None:
        first = self._network.config.get_text_config().num_hidden_layers - layers
        for name, weight in self.trainable_weights().items():
            if (layer := _LAYER_NUMBER.search(name)) and int(layer[1]) < first:
                weight.requires_grad_(False)

    def require_same_tokens(self, policy: "LocalPolicy") -> None:
        """A critic or a teacher reads the policy's own tokens, in the policy's own blocks."""
        if self.layout != policy.layout:
            raise InputError(f"{self.base_name} must have the policy's blocks, or none as it has")
        if self._tokenizer.get_vocab() != policy._tokenizer.get_vocab():
            raise InputError(
                f"{self.base_name} has another vocabulary than {policy.base_name}, "
                "and it must read the policy's own tokens"
            )

    def _hold(self, model: PreTrainedModel | PeftModel) -> None:
        model.eval()  # In training too: dropout would make scores disagree with the sampler.
        self._model = model
        self._network = network_of(model)
        self._sampler, self._scorer = self._new_parts()
        self._recovering = RecoveringSampler(self._sampler)

    def _new_parts(self) -> tuple[Sampler, Scorer]:
        network, slots = self._network, self.memory.cached_tokens
        if self.memory.tree:
            runner = runner_for(network, int8=self.samples_in_int8)
            scorer = TreeScorer(network, exact=self._exact, int8=self.samples_in_int8)
            return TreeSampler(runner, slots), scorer
        return PlainSampler(network, slots), PlainScorer(network)

    def _usual_nodes(self, turns: Sequence[Turn]) -> int:
        """Each cut in a tree reads a prompt again, so long prompts get larger micro-batches."""
        least = BatchSizes.of(self.memory.device).micro_batch_tokens
        if not self.memory.tree:
            return least
        prompt = max((len(turn.context_ids) for turn in turns), default=0)
        nodes = max(least, _NODES_PER_PROMPT_TOKEN * min(prompt, least))
        return int(nodes * self._scorer.micro_batch_scale)

    def _micro_batches(
        self,
        read: Callable[[Sequence[Turn], int], Iterator[T]],
        turns: Sequence[Turn],
        budget: int | None,
        is_shared: bool = True,
    ) -> Iterator[T]:
        self._sampler.release()  # Its memory then serves the activations.
        device, dtype = self.memory.device, self.memory.dtype
        longest = max(map(self._scorer.nodes, turns), default=0)
        room, recompute = self.memory.micro_batch(longest)
        size = min(room, budget or self._usual_nodes(turns), self._most_nodes or room)
        self._last_nodes, recompute = size, recompute or (self._most_nodes or longest) < longest
        own: Sequence[int] = range(len(turns))
        if is_shared and ranks.world.size > 1:  # Sorted, to keep turns with one prefix together.
            own = ranks.share(sorted(own, key=lambda index: turns[index].context_ids))
        batches = read([turns[index] for index in own], size)
        while True:
            # The adapter is float32 whatever the base is. Backward passes run outside autocast.
            autocast = torch.autocast(device.type, dtype, enabled=dtype != torch.float32)
            layers = recomputing_layers(self._scorer.model) if recompute else nullcontext()
            with phase("forward"), autocast, layers:
                batch = next(batches, None)
            if batch is None:
                break
            yield replace(batch, indices=[own[index] for index in batch.indices])
        if is_shared and self.memory.shards > 1:
            ranks.agreed(None)  # The others' passes need this rank's slices until they are done.

    def trainable_weights(self) -> dict[str, nn.Parameter]:
        weights = self._model.named_parameters()
        return {name: weight for name, weight in weights if weight.requires_grad}

    def weights_changed(self, version: int) -> None:
        self._version, self._is_as_loaded = version, False
        self._sampler.release()
        if self.remote:
            self.remote.weights_changed(version)

    def untrained_identity(self) -> tuple[object, ...] | None:
        """All of the model that decides its replies. None once it has learnt, or has an adapter."""
        if self.remote or not self._is_as_loaded or len(self.sources) != 1:
            return None
        tokens = sorted(self._tokenizer.get_vocab().items()), sorted(self._codec.end_ids)
        engine = self.memory, self.memory.cached_tokens, self.context_limit, self.decoding({})
        return self.digests, self._network.config.to_json_string(), tokens, engine

    @property
    def adapter_rank(self) -> int:
        layers = (each for name, each in self._model.named_modules() if ".lora_A." in name)
        return max((int(layer.out_features) for layer in layers), default=0)

    def served_adapter(self) -> tuple[PeftConfig, dict[str, torch.Tensor]]:
        """With the checkpoint's names for layers. Qwen3.5's change as transformers loads them."""
        assert isinstance(self._model, PeftModel)
        weights = dict(self._model.named_parameters())
        own = get_peft_model_state_dict(self._model, weights, save_embedding_layers=False)
        bare = {name.removeprefix(_PEFT_PREFIX): each.detach() for name, each in own.items()}
        renamed = revert_weight_conversion(self._network, bare).items()
        return self._model.active_peft_config, {_PEFT_PREFIX + name: each for name, each in renamed}

    def save(self, folder: Path) -> None:
        has_adapter = isinstance(self._model, PeftModel)
        weights = self.sharded.whole_weights() if self.sharded and not has_adapter else None
        try:
            self._model.save_pretrained(
                str(folder), state_dict=weights, save_embedding_layers=False
            )
        except SafetensorError as error:  # How it reports a full disk.
            raise OSError(f"cannot write the model: {error}") from error
        self._tokenizer.save_pretrained(folder)
        if has_adapter and self.sources:
            (folder / base_weights.FILE_NAME).write_text(self.digests[0] + "\n", encoding="utf-8")

    def export(self, folder: Path, *, adapter_only: bool) -> None:
        """The policy cannot be used afterwards."""
        if not adapter_only:
            self._model = exporting.merged(self._model)
        self.save(folder)
        end_ids = sorted(self._codec.end_ids)
        exporting.write_settings(folder, self._tokenizer, end_ids)
        if not (adapter_only or self.layout):  # Ollama writes token by token.
            exporting.write_for_ollama(folder, self._model, self._template, end_ids)


def _end_ids(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> set[int]:
    """All that is taken from the checkpoint's generation settings."""
    declared = model.generation_config.eos_token_id
    candidates = [*(declared if isinstance(declared, list) else [declared]), tokenizer.eos_token_id]
    return {token for token in candidates if isinstance(token, int)}
