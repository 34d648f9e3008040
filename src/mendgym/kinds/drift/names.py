"""Names that a library might once have used, for a scripted breaker."""

from random import Random

_BEFORE = ("get_", "to_", "make_", "do_", "use_", "as_", "is_", "py")
_AFTER = ("s", "2", "_v1", "_all", "_of", "_str", "ed", "er", "_val")
_PACKAGES = ("{}lib", "{}2", "py{}", "{}_utils", "{}.core", "{}.compat", "legacy.{}", "std.{}")


def former_name(name: str, randomness: Random) -> str:
    place = randomness.randrange(1, max(len(name) - 1, 2))
    start, rest = name[:place], name[place:]
    return randomness.choice(
        [
            randomness.choice(_BEFORE) + name,
            name + randomness.choice(_AFTER),
            start + rest[1:],
            start + rest[1:2] + rest[:1] + rest[2:],
            name.title().replace("_", "") if name.islower() else name.lower(),
        ]
    )


def former_module(name: str, randomness: Random) -> str:
    moved = randomness.choice(_PACKAGES).format(name)
    return randomness.choice([moved, former_name(name.rpartition(".")[2], randomness)])
