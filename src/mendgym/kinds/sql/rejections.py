"""What the feedback on one query says about others, by their results on the task's database."""

from dataclasses import dataclass

from mendgym.kinds.sql.database import Result


@dataclass(frozen=True)
class Rejection:
    """It holds only what the model was shown or could run itself, and nothing of the reference."""

    query: str
    result: Result
    feedback: str

    def rules_out(self, other: Result) -> bool:
        own, said = self.result, self.feedback
        if own.error is not None:
            return False
        more_columns = len(other.columns) - len(own.columns)
        more_rows = len(other.rows) - len(own.rows)
        has_same_rows = _in_any_order(other) == _in_any_order(own)
        is_identical = (other.columns, other.rows) == (own.columns, own.rows)
        # The grader names the first thing that is wrong: the columns, the rows, or their values.
        ruled_out = {
            "too many columns": more_columns >= 0,
            "too few columns": more_columns <= 0,
            "too many rows": more_columns != 0 or more_rows >= 0,
            "too few rows": more_columns != 0 or more_rows <= 0,
            "wrong values": more_columns != 0 or more_rows != 0 or has_same_rows,
            "wrong order": not has_same_rows or other.rows == own.rows,
            "wrong column names": not has_same_rows or is_identical,
            "right on this data": not has_same_rows,
        }
        return next((ruled_out[each] for each in ruled_out if each in said), other.rows == own.rows)


def _in_any_order(result: Result) -> list[list[str]]:
    return sorted(sorted(map(repr, row)) for row in result.rows)
