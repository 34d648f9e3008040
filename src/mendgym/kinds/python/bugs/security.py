"""Bugs that ordinary input does not notice, and hostile input exploits."""

from collections.abc import Iterator

import libcst as cst

from mendgym.kinds.python.bugs.source import Source, simple, walk

_PARSERS = ("ast.literal_eval", "json.loads")
_ESCAPES = (
    "html.escape",
    "shlex.quote",
    "re.escape",
    "glob.escape",
    "urllib.parse.quote",
    "urllib.parse.quote_plus",
    "xml.sax.saxutils.escape",
)
_PATH_CLEANERS = ("os.path.basename", "os.path.normpath", "os.path.abspath", "os.path.realpath")
_LINE_BREAKS = ("\n", "\r", "\r\n")


def eval_of_input(source: Source) -> Iterator[str]:
    for call in source.calls(*_PARSERS):
        yield source.replace(call.func, "eval")


def string_built_sql(source: Source) -> Iterator[str]:
    for call in source.method_calls("execute"):
        match call.args:
            case [query, cst.Arg(value=cst.Tuple() | cst.List() as parameters)]:
                literal = _literal(source, query.value)
                values = [source.text(element.value) for element in parameters.elements]
                if literal and (built := _interpolate(literal, values)):
                    code = source.splice(
                        source.span(query.value)[1], source.span(parameters)[1], ""
                    )
                    start, end = source.span(literal)  # before the cut, so it has not moved
                    yield code[:start] + built + code[end:]


def dropped_escaping(source: Source) -> Iterator[str]:
    yield from source.unwrap_calls(*_ESCAPES)
    for call in source.method_calls("replace"):
        match call:
            case cst.Call(
                func=cst.Attribute(value=text), args=[cst.Arg(value=cst.SimpleString() as old), _]
            ) if old.evaluated_value in _LINE_BREAKS:
                yield source.unwrap(call, text)


def weak_escaping(source: Source) -> Iterator[str]:
    for call in source.calls("html.escape"):
        if len(call.args) == 1:
            value = call.args[0].value
            yield source.replace(value, f"{source.text(value)}, quote=False")
    for call in source.calls("urllib.parse.quote"):
        if len(call.args) == 2:  # without its second argument, it lets slashes through
            first, second = (source.span(arg.value)[1] for arg in call.args)
            yield source.splice(first, second, "")


def path_traversal(source: Source) -> Iterator[str]:
    return source.unwrap_calls(*_PATH_CLEANERS)


def partial_match(source: Source) -> Iterator[str]:
    return source.swap_methods({"fullmatch": ["match", "search"]})


def dropped_permission_check(source: Source) -> Iterator[str]:
    for check in source.find(cst.If):
        match simple(check.body.body[-1]):
            case cst.Raise(exc=error) if error and source.full_name(error) == "PermissionError":
                yield source.remove_lines(check)


def _literal(source: Source, query: cst.BaseExpression) -> cst.SimpleString | None:
    """The query's text, written in the call or last assigned to its variable before it."""
    if isinstance(query, cst.SimpleString):
        return query
    found = None
    for node in walk(source.function_of(query) or source.find(cst.Module)[0]):
        match node:
            case _ if node is query:
                break
            case cst.Assign(targets=[target], value=value) if target.target.deep_equals(query):
                found = value if isinstance(value, cst.SimpleString) else None
    return found


def _interpolate(literal: cst.SimpleString, values: list[str]) -> str | None:
    """An f-string with each value, in SQL quotes, in place of its question mark."""
    head, *tails = literal.raw_value.replace("{", "{{").replace("}", "}}").split("?")
    if literal.prefix or len(tails) != len(values):
        return None
    body = head + "".join(f"'{{{value}}}'{tail}" for value, tail in zip(values, tails, strict=True))
    quote = '"' * len(literal.quote)
    return f"f{quote}{body}{quote}"
