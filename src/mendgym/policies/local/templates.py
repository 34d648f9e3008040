"""What a chat template does, found by giving it messages of marker words."""

from functools import cached_property
from typing import Any, cast

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerBase

from mendgym.core.errors import InputError
from mendgym.core.tools import Json, Tool

MARKERS = {"system": "MendgymSystem", "user": "MendgymUser", "assistant": "MendgymAssistant"}
_THINKING = "<think>"


class ChatTemplate:
    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        self._tokenizer = tokenizer

    def render(self, messages: list[Json], tools: list[Any], awaits_reply: bool) -> str:
        """Thinking is turned off, or closed at once, so that a reply's opening is its answer's."""
        if messages[0]["role"] == "system" and not self.has_system_role:
            system, first, *rest = messages
            messages = [first | {"content": f"{system['content']}\n\n{first['content']}"}, *rest]
        try:
            text = self._apply(messages, tools, awaits_reply)
        except TemplateError as error:
            raise InputError(f"the model's chat template refuses the prompt: {error}") from error
        is_thinking = awaits_reply and text.rstrip().endswith(_THINKING)
        return f"{text}\n</think>\n\n" if is_thinking else text

    def probe(self, *roles: str, awaits_reply: bool = False) -> str:
        return self.render(_marked(*roles), [], awaits_reply)

    @cached_property
    def has_system_role(self) -> bool:
        try:
            return MARKERS["system"] in self._apply(_marked("system", "user"), [], True)
        except TemplateError:
            return False

    @cached_property
    def has_tools(self) -> bool:
        tool = Tool("mendgym_probe", "", ())
        return tool.name in self.render(_marked("user"), [tool.schema], awaits_reply=True)

    @cached_property
    def end_of_turn(self) -> int | None:
        """The control token after a reply. Gemma's is not its tokenizer's end token."""
        tokenizer = self._tokenizer
        after = self.probe("user", "assistant").rpartition(MARKERS["assistant"])[2].strip()
        for token in tokenizer(after, add_special_tokens=False)["input_ids"][:1]:
            if token in tokenizer.added_tokens_decoder:
                return int(token)
        return cast(int | None, tokenizer.eos_token_id)

    def _apply(self, messages: list[Json], tools: list[Any], awaits_reply: bool) -> str:
        text = self._tokenizer.apply_chat_template(
            messages,
            tools or None,
            tokenize=False,
            add_generation_prompt=awaits_reply,
            enable_thinking=False,
        )
        return cast(str, text)


def _marked(*roles: str) -> list[Json]:
    return [{"role": role, "content": MARKERS[role]} for role in roles]
