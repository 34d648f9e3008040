"""The `tasks` section: one set of tasks, or a weighted mixture, for each split."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    Tag,
    model_validator,
)

from mendgym.core.network import is_url
from mendgym.core.plugins import PluginReference
from mendgym.core.settings import Listed, Settings
from mendgym.core.task import Prompt

Split = Literal["train", "validation", "eval"]
SPLITS: tuple[Split, ...] = ("train", "validation", "eval")


class Filters(Settings):
    families: Listed[str] | None = Field(default=None, min_length=1)
    """Use only the tasks in these bug families."""
    difficulties: Listed[str] | None = Field(default=None, min_length=1)
    """Use only the tasks with these difficulties."""
    limit: PositiveInt | None = None
    """Use a fixed random sample of this many tasks, taken after the other filters."""


_ADDITIONS = ("fresh_bugs", "fresh_mistakes", "writing", "renamed_copies")
OF_TRAINING = (*Filters.model_fields, *_ADDITIONS)
"""The section's settings that only training sets inherit."""


class TaskSet(Filters):
    source: str = Field(min_length=1)
    """A task file, or the name of a built-in set."""
    name: str | None = Field(default=None, min_length=1)
    weight: PositiveFloat = 1
    environment: PluginReference | None = None
    research_steps: NonNegativeInt | None = None
    prompt: Prompt | None = None
    fresh_bugs: Listed[str] | None = None
    fresh_mistakes: NonNegativeFloat | None = None
    writing: bool | None = None
    renamed_copies: NonNegativeInt | None = None

    @property
    def title(self) -> str:
        """A URL's is its last option's value, such as the name of a set."""
        own = self.source.rpartition("=")[2] if is_url(self.source) else Path(self.source).stem
        return self.name or own


def played_prompt(prompt: Prompt, evidence: bool) -> Prompt:
    return "plain" if prompt == "standard" and not evidence else prompt


def spelt_out(mixture: Any) -> Any:
    """A list of sets, from its short forms: a list of sources, or weights by source."""
    if isinstance(mixture, dict):
        if "source" in mixture:
            return [mixture]
        return [{"source": source, "weight": weight} for source, weight in mixture.items()]
    if isinstance(mixture, list):
        return [{"source": entry} if isinstance(entry, str) else entry for entry in mixture]
    return mixture


Sets = Annotated[
    Annotated[str, Tag("source")] | Annotated[tuple[TaskSet, ...], Tag("sets")],
    Discriminator(lambda value: "sets" if isinstance(value, list | tuple) else "source"),
    BeforeValidator(spelt_out),
]


class TaskSettings(Filters):
    """The filters here apply to each training set that does not set the same filter itself."""

    train: Sets | None = "sql-train"
    """A task file, a built-in set, a Spider or BIRD folder, a server's URL, or a mixture."""
    validation: Sets | None = None
    """The tasks for `eval.every` and `supervised.patience`, in the same forms as `train`."""
    eval: Sets | None = "sql-test"
    """The held-out tasks evaluated before and after training, in the same forms as `train`."""
    holdout: float = Field(default=0, ge=0, lt=1)
    """Without `tasks.eval`, the share of training tasks to hold out for it, up to 200."""
    environment: PluginReference | None = None
    """Your own environment, used for every set that does not name one itself."""
    research_steps: NonNegativeInt | None = None
    """A migration's tool calls for research. It overrides each task's own number."""
    prompt: Prompt = "standard"
    """`compact` gives SQL a short schema, and asks Python for a diff and a migration for a line."""
    evidence: bool = True
    """Show a migration's evidence beside its test log, under the standard prompt."""
    fresh_bugs: Listed[str] | None = None
    """Make more tasks by planting these bugs (for SQL, families) in the training references."""
    fresh_mistakes: NonNegativeFloat | None = None
    """Add about this many tasks with realistic mistakes for each SQL question or Python program."""
    writing: bool | None = None
    """Add a task for each SQL question in which the query is written, and not repaired."""
    renamed_copies: NonNegativeInt | None = None
    """Add this many copies of each SQL or migration training task, under other names."""

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        for split in SPLITS:
            titles = [each.title for each in self.sets(split)]
            for title in titles:
                if titles.count(title) > 1:
                    raise ValueError(f"two sets of tasks.{split} are called {title!r}; name them")
        return self

    @model_validator(mode="after")
    def _only_training_grows(self) -> Self:
        grows = any(getattr(each, name) for each in self.sets("train") for name in _ADDITIONS)
        if grows and self.holdout and not self.eval:
            raise ValueError("tasks.holdout would hold out the added tasks too; give tasks.eval")
        for split in ("validation", "eval"):
            for name in _ADDITIONS:
                if any(getattr(each, name) for each in self.sets(split)):
                    raise ValueError(f"{name} is not for tasks.{split}")
        return self

    def sets(self, split: Split) -> list[TaskSet]:
        given: str | tuple[TaskSet, ...] = getattr(self, split) or ()
        inherited = ["environment", "research_steps"]
        inherited += OF_TRAINING if split == "train" else ()
        return [
            each.model_copy(
                update={k: getattr(self, k) for k in inherited if getattr(each, k) is None}
                | {"prompt": played_prompt(each.prompt or self.prompt, self.evidence)}
            )
            for each in ([TaskSet(source=given)] if isinstance(given, str) else given)
        ]

    @property
    def played_prompt(self) -> Prompt:
        return played_prompt(self.prompt, self.evidence)

    @property
    def environments(self) -> set[str]:
        return {each.environment for s in SPLITS for each in self.sets(s) if each.environment}
