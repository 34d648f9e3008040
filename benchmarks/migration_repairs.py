"""A repair for each real migration, as arguments to `replace_all_in_file`."""

Edit = tuple[str, str, str]

_COMPARE = "from werkzeug.security import safe_str_cmp"
_OWN_COMPARE = """from hmac import compare_digest


def safe_str_cmp(a, b):
    return compare_digest(a.encode("utf-8"), b.encode("utf-8"))

"""
_OWN_CONTEXT = "from flask.globals import request_ctx\nfrom flask import ("
_COOKIE_JAR = """from flask.testing import FlaskClient
from types import SimpleNamespace


def cookies_by_domain(client):
    found = {}
    for (domain, path, name), cookie in client._cookies.items():
        expires = cookie.expires and cookie.expires.timestamp()
        at_path = found.setdefault("." + domain, {}).setdefault(path, {})
        at_path[name] = SimpleNamespace(expires=expires)
    return SimpleNamespace(_cookies=found)


FlaskClient.cookie_jar = property(cookies_by_domain)
"""
_ABSOLUTE_REDIRECT = """def redirect(location):
    response = flask_redirect(location)
    response.autocorrect_location_header = True
    return response


class LoginManager"""
_MODELS = (
    "components contact discriminator encoding example external_documentation header info license "
    "link media_type oauth_flow oauth_flows open_api operation parameter path_item reference "
    "request_body response schema security_scheme server server_variable tag xml"
)
_ON_PYDANTIC = [
    *(
        f"openapi_schema_pydantic/v3/{v}/{m}.py"
        for v in ("v3_0_3", "v3_1_0")
        for m in _MODELS.split()
    ),
    *(f"{top}/util.py" for top in ("openapi_schema_pydantic", "openapi_schema_pydantic/v3/v3_0_3")),
    *(f"tests/schema_classes/test_{name}.py" for name in ("schema", "security_scheme")),
    *(f"tests/{folder}/test_util.py" for folder in ("util", "v3_0_3")),
]
_WITH_FLOAT = "axangles zooms reflections quaternions tests/test_taitbryan"

REPAIRS: dict[str, list[Edit]] = {
    "parsimonious-0.8.1": [("parsimonious/expressions.py", "getargspec", "getfullargspec")],
    "tabulate-0.8.6": [
        ("tabulate.py", "from collections import Iterable", "from collections.abc import Iterable")
    ],
    "anyconfig-0.9.4": [
        ("anyconfig/utils.py", r"(?m)^import collections$", "import collections.abc"),
        ("anyconfig/utils.py", r"collections\.(?=[ISM])", "collections.abc."),
        (
            "anyconfig/backend/yaml.py",
            r'(    ret = _yml_fnc\("load")',
            r'    if not options.get("ac_safe"):\n'
            r'        options.setdefault("Loader", yaml.FullLoader)\n\1',
        ),
    ],
    "transforms3d-0.3.1": [
        ("transforms3d/quaternions.py", r"np\.maximum_sctype\(np\.float\)", "np.longdouble"),
        *((f"transforms3d/{name}.py", r"np\.float\b", "float") for name in _WITH_FLOAT.split()),
        *(
            (f"transforms3d/{name}.py", "copy=False", "copy=None")
            for name in ("axangles", "euler", "_gohlketransforms")
        ),
    ],
    "oyaml-0.9": [
        (
            "test_oyaml.py",
            r"(yaml\.load(?:_all)?\((?:text|\".*\"))\)",
            r"\1, Loader=yaml.FullLoader)",
        )
    ],
    "Flask-Login-0.5.0": [
        ("flask_login/utils.py", _COMPARE, _OWN_COMPARE),
        (
            "flask_login/utils.py",
            "werkzeug.urls import .*",
            "urllib.parse import parse_qsl, urlencode",
        ),
        ("flask_login/utils.py", r"url_decode\((.*)\)", r"dict(parse_qsl(\1))"),
        ("flask_login/utils.py", r"url_encode\(md, sort=True\)", "urlencode(sorted(md.items()))"),
        *(
            (f"flask_login/{name}.py", old, new)
            for name in ("utils", "login_manager")
            for old, new in {
                r"from flask import \(_request_ctx_stack, ": _OWN_CONTEXT,
                r"_request_ctx_stack\.top": "request_ctx",
            }.items()
        ),
        (
            "flask_login/utils.py",
            r"(getattr\(request_ctx.*)",
            r"\1 if has_request_context() else None",
        ),
        ("flask_login/login_manager.py", "flash, redirect,", "flash, redirect as flask_redirect,"),
        ("flask_login/login_manager.py", "class LoginManager", _ABSOLUTE_REDIRECT),
        ("test_login.py", "(from flask.views import .*\n)", rf"\1{_COOKIE_JAR}"),
        ("test_login.py", r"\.localhost\.local", ".localhost"),
        ("test_login.py", "collections.Hashable", "collections.abc.Hashable"),
        ("test_login.py", r"set_cookie\(domain, ", "set_cookie("),
    ],
    "Flask-WTF-0.14.3": [
        ("flask_wtf/csrf.py", _COMPARE, _OWN_COMPARE),
        ("flask_wtf/form.py", "from jinja2", "from markupsafe"),
        ("flask_wtf/form.py", r"get_json\(\)", "get_json(silent=True)"),
        # Flask now refuses a route that is added after a request.
        (
            "tests/test_form.py",
            r"(    @app.route\('/es')",
            r"    app._got_first_request = False\n\1",
        ),
        ("flask_wtf/recaptcha/widgets.py", "JSONEncoder = .*", "from json import JSONEncoder"),
        ("flask_wtf/html5.py", r"(from wtforms\.\w+)\.html5", r"\1"),
        (
            "flask_wtf/recaptcha/widgets.py",
            "from flask import Markup,",
            "from markupsafe import Markup\nfrom flask import",
        ),
        *(
            (
                f"flask_wtf/recaptcha/{name}.py",
                "werkzeug.urls import",
                "urllib.parse import urlencode as",
            )
            for name in ("widgets", "validators")
        ),
        (
            "tests/test_form.py",
            "from wtforms.compat .*",
            'def with_metaclass(meta, base):\n    return meta("Base", (base,), {})',
        ),
        (
            "tests/test_i18n.py",
            r"    @babel.localeselector\n(.*\n.*\n)",
            r"\1    app.extensions['babel'].locale_selector = get_locale\n",
        ),
    ],
    # Pydantic 2 ships the first version's API for this purpose.
    "openapi-schema-pydantic-1.2.4": [
        (path, r"from pydantic\b", "from pydantic.v1") for path in _ON_PYDANTIC
    ],
}
