import venv

import pytest
from sandboxes import COMBINATIONS, alive, usable

from mendgym.core.errors import InputError
from mendgym.sandbox.commands import run_command
from mendgym.sandbox.limits import Breach, Limits


@pytest.fixture(params=COMBINATIONS)
def without(request):
    return usable(request.param)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a venv")
    venv.create(folder, symlinks=True)
    (next(folder.glob("lib/*/site-packages")) / "pinned.py").write_text("VERSION = 7")
    return folder


def test_a_command_uses_its_folder_and_virtual_environment(tmp_path, environment, without):
    (tmp_path / "main.py").write_text("import pinned; print(pinned.VERSION, file=open('out', 'w'))")
    done = run_command(["python", "main.py"], tmp_path, environment, without=without)
    assert (done.exit_code, done.stderr, done.breach) == (0, "", None)
    assert (tmp_path / "out").read_text() == "7\n"


def test_it_can_change_nothing_else(tmp_path, environment, without):
    (tmp_path / "work").mkdir()
    (tmp_path / "secret").write_text("hidden")
    script = 'cat ../secret; echo x > ../new; echo x > "$VIRTUAL_ENV/new"'
    done = run_command(["sh", "-c", script], tmp_path / "work", environment, without=without)
    assert done.exit_code != 0
    assert done.stdout == ""
    assert not (tmp_path / "new").exists()
    assert not (environment / "new").exists()


def test_arguments_stay_text_and_streams_stay_apart(tmp_path):
    done = run_command(["sh", "-c", 'echo "$0"; printf "\\377" >&2; exit 3', "$(id); *"], tmp_path)
    assert (done.exit_code, done.stdout, done.stderr) == (3, "$(id); *\n", "\ufffd")


def test_a_timeout_keeps_the_output_and_leaves_no_process(tmp_path, without):
    before, script = alive(), "echo begun; sleep 60 & sleep 60"
    done = run_command(["sh", "-c", script], tmp_path, None, Limits(wall_seconds=1), without)
    assert (done.breach, done.stdout) == (Breach.TIME, "begun\n")
    assert done.exit_code != 0
    assert alive() == before


def test_mistakes_are_named(tmp_path):
    done = run_command(["no-such-program"], tmp_path)
    assert done.exit_code == 127
    assert "cannot run no-such-program" in done.stderr
    with pytest.raises(InputError, match="no such folder"):
        run_command(["true"], tmp_path / "absent")
    with pytest.raises(InputError, match="not a virtual environment"):
        run_command(["true"], tmp_path, venv=tmp_path)
