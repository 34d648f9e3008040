import pytest
from servers import serving

from mendgym import InputError
from mendgym.core.blocking import wait_for
from mendgym.core.trajectory import RECORD_FIELDS
from mendgym.kinds.registry import kind_of, load_tasks
from mendgym.rollout.play import Episode
from mendgym.rollout.selfplay.players import scripted_player

PLUGIN = """
import mendgym

class Noting:
    def __init__(self, task, max_turns): ...

    def start(self):
        return mendgym.Observation("go")

    def step(self, reply):
        self.reply = reply
        return mendgym.Outcome.of(False)

    {}
"""


@pytest.fixture
def plugin(tmp_path):
    def write(method):
        (tmp_path / "noting.py").write_text(PLUGIN.format(method))
        (tmp_path / "tasks.jsonl").write_text('{"id": "a", "kind": "noting", "statement": "Go."}')
        return tmp_path / "tasks.jsonl", f"{tmp_path}/noting.py:Noting"

    return write


def record_of(*source):
    (task,) = load_tasks(*source)
    episode = Episode(task, kind_of(task).environment(task, 1), seed=0)
    return wait_for(scripted_player(lambda *_: "hello")([episode]))[0].record()


@pytest.mark.parametrize("keyword", ["def", "async def"])
def test_details_are_recorded_here_and_through_a_server(plugin, keyword):
    tasks, name = plugin(f"{keyword} details(self): return dict(said=self.reply, at=(0.5, None))")
    with serving(tasks, environment=name) as client:
        for record in (record_of(tasks, name), record_of(client.url)):
            assert (record["said"], record["at"]) == ("hello", [0.5, None])


def test_details_hide_no_field_of_the_record(plugin):
    names = sorted([*RECORD_FIELDS, "diff"])
    record = record_of(*plugin(f"def details(self): return dict.fromkeys({names}, 7)"))
    assert (record["solved"], record["reward"]) == (False, 0)
    assert [name for name in record if record[name] == 7] == [f"details_{name}" for name in names]


@pytest.mark.parametrize("keyword", ["def", "async def"])
def test_a_plugin_can_call_a_reply_futile(plugin, keyword):
    (task,) = load_tasks(*plugin(f"{keyword} is_futile(self, reply): return reply == 'go'"))
    environment = kind_of(task).environment(task, 1)
    wait_for(environment.start())
    assert list(filter(environment.is_futile, ["go", "gone"])) == ["go"]


def test_details_are_optional(plugin):
    assert record_of(*plugin("")).keys() <= RECORD_FIELDS


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("None", "must return a dictionary"),
        ("{1: 2}", "with text keys"),
        ("{'seen': {1}}", "as 'seen', which cannot be recorded"),
        ("{'score': float('nan')}", "gave nan as 'score'"),
        ("1 / 0", "(?s)failed to give the details.*ZeroDivisionError"),
    ],
)
def test_details_that_cannot_be_recorded_are_the_plugins_error(plugin, given, message):
    with pytest.raises(InputError, match=message):
        record_of(*plugin(f"def details(self): return {given}"))
