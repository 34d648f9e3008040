"""Tools that an environment offers, and calls to them."""

import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

Json = dict[str, Any]


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Literal["string", "integer"]
    required: bool


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: tuple[Parameter, ...]

    @classmethod
    def of(cls, function: Callable[..., object]) -> Self:
        """From its signature, and the first line of its docstring."""
        parameters = tuple(
            Parameter(
                name, "integer" if each.annotation is int else "string", each.default is each.empty
            )
            for name, each in inspect.signature(function).parameters.items()
        )
        return cls(function.__name__, (function.__doc__ or "").partition("\n")[0], parameters)

    @property
    def signature(self) -> str:
        return f"{self.name}({', '.join(each.name for each in self.parameters)})"

    @property
    def schema(self) -> Json:
        """As chat templates and model servers take it."""
        parameters = {
            "type": "object",
            "properties": {each.name: {"type": each.type} for each in self.parameters},
            "required": [each.name for each in self.parameters if each.required],
        }
        function = {"name": self.name, "description": self.description, "parameters": parameters}
        return {"type": "function", "function": function}


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Mapping[str, str | int]
    preamble: str = ""
    """What the reply said before it."""


def plain_call(name: str, *arguments: str | int) -> str:
    """The form for models whose chat template has none."""
    return f"{name}({', '.join(json.dumps(each, ensure_ascii=False) for each in arguments)})"


def plain_instructions(tools: Sequence[Tool]) -> str:
    listing = "\n".join(f"{tool.signature}: {tool.description}" for tool in tools)
    return f'Reply with one call, written as in Python, such as tool("text", 1).\n{listing}'
