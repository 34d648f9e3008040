"""OpenEnv's JSON-RPC route. These environments take text, so they list no tools."""

from typing import Any

_INVALID_REQUEST, _NO_SUCH_METHOD, _INVALID_PARAMETERS = -32600, -32601, -32602


def answer_rpc(request: object) -> dict[str, Any]:
    fields = request if isinstance(request, dict) else {}
    answer = {"jsonrpc": "2.0", "id": fields.get("id")}
    match fields.get("method"):
        case "tools/list":
            return answer | {"result": {"tools": []}}
        case "tools/call":
            code, message = _INVALID_PARAMETERS, "there are no tools; use reset and step"
        case str():
            code, message = _NO_SUCH_METHOD, "the methods are tools/list and tools/call"
        case _:
            code, message = _INVALID_REQUEST, "a request needs a method"
    return answer | {"error": {"code": code, "message": message}}
