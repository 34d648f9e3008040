"""Public data sets of maths problems, as tasks."""

import re

from mendgym.core.data_sets import Record, importer
from mendgym.kinds.math.task import MathTask

_CALCULATOR_NOTE = re.compile(r"<<.*?>>")


class Gsm8k(Record):
    question: str
    answer: str

    def task(self, name: str) -> MathTask:
        working, _, answer = self.answer.rpartition("####")
        return MathTask(
            id=f"gsm8k-{name}",
            statement=self.question,
            reference=answer.strip().replace(",", ""),
            solution=_CALCULATOR_NOTE.sub("", working).strip() or None,
        )


class Math500(Record):
    problem: str
    answer: str
    solution: str | None = None
    subject: str | None = None
    level: str | None = None
    unique_id: str | None = None

    def task(self, name: str) -> MathTask:
        return MathTask(
            id=self.unique_id or name,
            statement=self.problem,
            reference=self.answer,
            solution=self.solution,
            family=self.subject,
            difficulty=self.level,
        )


class MathJson(Record):
    """The format of dLLM-RL and LightningRL."""

    question: str
    ground_truth_answer: str

    def task(self, name: str) -> MathTask:
        return MathTask(id=name, statement=self.question, reference=self.ground_truth_answer)


IMPORTERS = {
    "gsm8k": importer(Gsm8k),
    "math500": importer(Math500),
    "math-json": importer(MathJson),
}
