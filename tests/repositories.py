"""A small repository that a real upgrade breaks: itsdangerous 2.1 removed its `json` alias."""

import sys

from mendgym.core.blocking import wait_for
from mendgym.core.diffs import make_diff
from mendgym.kinds.migration.task import MigrationTask
from mendgym.kinds.registry import kind_of

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
OLD = {"python": PYTHON, "pins": ["itsdangerous==2.0.1", "pytest==8.3.5"]}
NEW = {"python": PYTHON, "pins": ["itsdangerous==2.2.0", "pytest==8.3.5"]}

_USE = "import itsdangerous\n\n\ndef {}(x):\n    return itsdangerous.json.{}(x)\n"
FILES = {
    "shop/__init__.py": "",
    "shop/cart.py": _USE.format("save", "dumps"),
    "shop/till.py": _USE.format("load", "loads"),
    "shop/tax.py": "def net(price):\n    return price - 1\n",
    "tests/__init__.py": "",
    "tests/test_shop.py": (
        "import unittest\n\nfrom shop import cart, tax, till\n\n\n"
        "class Shop(unittest.TestCase):\n"
        "    def test_save(self):\n        self.assertEqual(cart.save([1]), '[1]')\n\n"
        "    def test_load(self):\n        self.assertEqual(till.load('[1]'), [1])\n\n"
        "    def test_net(self):\n        self.assertEqual(tax.net(3), 2)\n"
    ),
    "setup.cfg": "[metadata]\nname = shop\n",
    ".hidden": "x\n",
}


def mended(*paths):
    paths = paths or ("shop/cart.py", "shop/till.py")
    return {p: FILES[p].replace("itsdangerous.", "").replace("itsdangerous", "json") for p in paths}


def diff(changes, files=FILES):
    return make_diff(files, files | changes)


def line(**fields):
    usual = {"id": "shop", "kind": "migration", "statement": "Upgraded.", "old": OLD, "new": NEW}
    source = {} if "source" in fields else {"files": FILES}
    return usual | source | {"test_command": "python -m unittest"} | fields


def task(**fields):
    return MigrationTask.model_validate(line(**fields))


def play(task, *replies, max_turns=1):
    """Every response, the first observation included, and the environment."""
    environment = kind_of(task).environment(task, max_turns)

    async def responses():
        return [await environment.start(), *[await environment.step(each) for each in replies]]

    return wait_for(responses()), environment
