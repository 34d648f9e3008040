"""Fixing a repository, given its upgrade: repairs from the evidence first, and then a model's."""

import glob
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from mendgym.core.diffs import Files, apply_diff, make_diff
from mendgym.core.environment import Environment, Observation, Outcome
from mendgym.core.fixing import (
    Candidate,
    Edits,
    Fix,
    FixRequest,
    FixTarget,
    Replies,
    ReplyScorer,
    Submit,
    Trial,
)
from mendgym.core.source_file import SourceFile, replace_bytes
from mendgym.kinds.migration.agent.environment import MigrationEnvironment
from mendgym.kinds.migration.evidence.failures import Upgrade
from mendgym.kinds.migration.evidence.observing import Observed, observe, observe_unchanged
from mendgym.kinds.migration.evidence.source import source_of
from mendgym.kinds.migration.search import account, model
from mendgym.kinds.migration.search.chains import Chain, Chains
from mendgym.kinds.migration.search.proposing import PROPOSERS
from mendgym.kinds.migration.search.rewriting import Repair
from mendgym.kinds.migration.search.trust import patched_dependency
from mendgym.kinds.migration.task import MigrationTask
from mendgym.kinds.migration.upgrades import migration_of
from mendgym.kinds.python.parsing import compile_error
from mendgym.kinds.python.search.trust import destructive_edit
from mendgym.kinds.repository.baseline import baseline_of
from mendgym.kinds.repository.checkout import repository
from mendgym.kinds.repository.failures import describe_error
from mendgym.kinds.repository.judging import judge, missing_tests
from mendgym.kinds.repository.rules import Rules

logger = logging.getLogger(__name__)

_PROVES = (
    "Every test that passed before the upgrade now passes after it. "
    "What they do not cover is unchecked, and your list of requirements is unchanged."
)
PATIENCE = 30
_MINUTES, _TEST_RUNS = 5.0, 30
"""The default limit is the longer of the two."""
_SKIPPING_SHARE, _LINE_TOKENS = 0.05, 80


class RepositoryTarget(FixTarget):
    """A candidate's text is a diff of the whole repository."""

    task: MigrationTask
    if_not_broken = "Nothing is broken: the tests pass after the upgrade."
    if_fixed = _PROVES

    def __init__(self, task: MigrationTask, max_turns: int = 1, patience: int = PATIENCE) -> None:
        self._patience = patience
        self.task, self._max_turns, self._original = task, max_turns, repository(task)
        self._rules, self._upgrade = Rules(task), Upgrade(task)
        self._source_rules = Rules(task.model_copy(update={"editable_tests": ()}))
        self._untested: dict[str, Chain] = {}
        self._tested: dict[str, Chain] = {}
        self._request: model.LineRequest | None = None
        failing = missing_tests(task, baseline_of(task).broken)
        self.problem = f"{failing[0]} fails after the upgrade" if failing else None
        if failing:
            logger.info("Tracing the tests in both environments")
            self.minutes = max(_MINUTES, _TEST_RUNS * self._upgrade.before.seconds / 60)
            self._start = self._seen(Chain((), self._original), observe_unchanged(task, task.new))
            self.best = self._start

    @classmethod
    def of(cls, request: FixRequest) -> Self:
        """A user's tests may use what was removed, and a few may be meant for the old versions."""
        folder = request.path or Path("-")
        task = migration_of(folder, request.upgrade, request.since, request.command)
        files, rules, baseline = repository(task), Rules(task), baseline_of(task)
        tests = (p for p in files if p.endswith(".py") and rules.objection(p, files[p]))
        outcomes = map(baseline.broken.outcomes.get, baseline.required - baseline.broken.passed)
        may_skip = _SKIPPING_SHARE * any(each != "skipped" for each in outcomes)
        settings = {
            "research_steps": request.research_steps,
            "prompt": None if request.prompt == "standard" else request.prompt,
            "editable_tests": tuple(map(glob.escape, tests)),
            "self_skips": int(may_skip * len(baseline.required)),
        }
        return cls(task.model_copy(update=settings), request.max_turns)

    def propose(
        self, trials: Sequence[Trial], scorer: ReplyScorer | None
    ) -> Iterator[Edits | Replies]:
        """A model writes only where the evidence runs out, and goes on from what it has mended."""
        scorer = None if self.task.prompt == "plain" else scorer  # It never saw such a prompt.
        chains = Chains(self._start, PROPOSERS, self._applied, self._patience)
        yield from self._rounds(chains)
        asked = set()
        while scorer and (
            new := [e for e in self.best.failures[:2] if e.raised.error not in asked]
        ):
            asked.add(new[0].raised.error)
            self._request, self.reply_tokens = model.LineRequest(new[0], []), _LINE_TOKENS
            yield Replies()
            chains.offer(new[0], list(model.written_repairs(new[0], self._request.replies)))
            yield from self._rounds(chains)
        self._request, self.reply_tokens = None, 0
        if self.best.missing and self.task.prompt != "compact":
            yield Replies()

    def environment(self, submit: Submit) -> Environment:
        if self._request:
            return replace(self._request)
        task, files = self.task, self.best.files
        edited = tuple(map(glob.escape, self._edited_tests(files)))
        task = task.model_copy(update={"editable_tests": edited})
        return _SubmittingEnvironment(task, self._max_turns, files, submit)

    def test(self, candidate: Candidate) -> Trial:
        if not (chain := self._untested.pop(candidate.text, None)):
            return Trial(candidate, self._objection_to_agent(self._files_with(candidate)))
        seconds = min(10 * self._upgrade.before.seconds + 60, self.deadline - time.monotonic())
        observed = observe(self.task, self.task.new, chain.files, max(seconds, 1.0))
        self._tested[candidate.text] = chain = self._seen(chain, observed)
        if not chain.missing:
            return Trial(candidate)
        errors = (each.raised.error for each in chain.failures)
        error = next(errors, None) or describe_error(observed.run.log)
        return Trial(candidate, f"{len(chain.missing)} required tests do not pass. {error}")

    def confirm(self, candidate: Candidate) -> str | None:
        """Without the tracer, and by the grader's rules."""
        judged = judge(self.task, files := self._files_with(candidate))
        if not judged.solved:
            return " ".join([judged.summary, *judged.objections])
        chain = self._tested.get(candidate.text) or replace(self.best, files=files)
        skipping = sorted(baseline_of(self.task).required - judged.run.passed)
        lines = [
            _PROVES,
            *account.listed("The exceptions, which now skip themselves", skipping),
            *account.changes_in(chain),
            *["- The rest was written by the model."] * (candidate.text not in self._tested),
            *account.listed(
                "Tests were edited too, keeping their checks", self._edited_tests(files)
            ),
            *account.untested_names(self._upgrade, chain),
        ]
        self.if_fixed = "\n".join(lines)
        return None

    def fix(self, candidate: Candidate) -> Fix:
        return self._fix(self._files_with(candidate))

    def partial_fix(self) -> tuple[Fix, str] | None:
        if not self.best.missing:
            return None
        with closing(self._upgrade):
            lines = account.what_is_left(
                self._start, self.best, len(baseline_of(self.task).required)
            )
            return self._fix(self.best.files), "\n".join(lines).strip()

    def close(self) -> None:
        self._upgrade.close()

    def _rounds(self, chains: Chains) -> Iterator[Edits]:
        """Of one candidate each, since its result decides which is next."""
        for parent, chain in chains.untested():
            diff = make_diff(self._original, chain.files)
            if time.monotonic() > self.deadline:
                return
            if diff and diff not in self._tested:
                repair, self._untested[diff] = chain.links[-1].repair, chain
                logger.debug("Trying %s (%s, %.1f)", repair.summary, repair.origin, repair.weight)
                yield Edits([Candidate(diff, repair.origin, repair.weight)])
                chains.record(parent, self._tested[diff])
                if chains.best is not self.best:
                    self.best, left = chains.best, len(chains.best.missing)
                    logger.info("Kept %s; %d required tests do not pass", repair.summary, left)

    def _seen(self, chain: Chain, observed: Observed) -> Chain:
        missing, traced = missing_tests(self.task, observed.run), self._upgrade.before.run.outcomes
        if missing and all(traced.get(name) == "failed" for name in missing):
            missing = list(judge(self.task, chain.files).missing)  # The tracer disturbs them.
        failures = self._upgrade.failures(chain.files, observed) if missing else []
        return replace(chain, missing=missing, failures=failures)

    def _applied(self, files: Files, repairs: Sequence[Repair]) -> Files:
        """A file keeps its text if it may not change in that way, or would no longer compile."""
        for repair in repairs:
            rules = self._rules if repair.may_edit_tests else self._source_rules
            changed = {p: text for p, text in repair.rule(files).items() if text != files[p]}
            allowed = {
                path: text
                for path, text in changed.items()
                if _compiles(path, text) or not _compiles(path, files[path])
                if not rules.objection(path, text)
            }
            files = {**files, **allowed}
        return files

    def _objection_to_agent(self, after: Files) -> str | None:
        """Its episode has passed the tests already."""
        before = self.best.files
        changed = (path for path in before if after.get(path) != before[path])
        objections = (destructive_edit(before[path], after.get(path, "")) for path in changed)
        return next(filter(None, objections), None) or patched_dependency(before, after)

    def _edited_tests(self, files: Files) -> list[str]:
        changed = (path for path in self._original if files.get(path) != self._original[path])
        return [path for path in changed if self._source_rules.objection(path, files.get(path))]

    def _files_with(self, candidate: Candidate) -> Files:
        """With only the changes that counted."""
        if chain := self._tested.get(candidate.text):
            return chain.files
        return self._rules.counted(apply_diff(self._original, candidate.text))[0]

    def _fix(self, files: Files) -> Fix:
        write = partial(_write_changes, Path(self.task.source or ""), self._original, files)
        return Fix(make_diff(self._original, files), write)


def _compiles(path: str, text: str) -> bool:
    return compile_error(source_of(path, text).text) is None


class _SubmittingEnvironment(MigrationEnvironment):
    """The diff of a solved episode is a candidate."""

    def __init__(self, task: MigrationTask, max_turns: int, files: Files, submit: Submit) -> None:
        super().__init__(task, max_turns, files)
        self._submit = submit

    async def step(self, reply: str) -> Observation | Outcome:
        response = await super().step(reply)
        if isinstance(response, Outcome) and response.grade.solved:
            self._submit(Candidate(str(self.details()["diff"])))
        return response


def _write_changes(folder: Path, before: Files, after: Files) -> None:
    def as_bytes(text: str) -> bytes:
        return text.encode(errors="surrogateescape")

    for path in (each for each in after if after[each] != before.get(each)):
        if path in before:
            source = SourceFile(str(folder / path), as_bytes(before[path]))
            source.write(SourceFile(source.name, as_bytes(after[path])).text)
        else:
            replace_bytes(folder / path, None, as_bytes(after[path]))
