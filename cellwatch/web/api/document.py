"""The OpenAPI document, built from the models that check the questions and write the answers."""

import re
from importlib.metadata import version
from typing import Any

from flask import request
from pydantic import BaseModel
from spectree import Response, SecurityScheme, SpecTree
from spectree.models import SecureType, SecuritySchemeData

from cellwatch.web.api.answers import Problem

_tree = SpecTree(
    "flask",
    title="cellwatch",
    version=version("cellwatch"),
    mode="strict",
    annotations=False,
    validation_error_status=400,
    validation_error_model=Problem,
    naming_strategy=lambda model: re.sub(r"\W", "", model.__name__),
    nested_naming_strategy=lambda _, child: child,
    security_schemes=[SecurityScheme(name="token", data=SecuritySchemeData(type=SecureType.HTTP, scheme="bearer"))],
    security={"token": []},
)


def documented(answer: type[BaseModel], status: int = 200, faults: tuple[int, ...] = (), **questions: Any) -> Any:
    answers = {f"HTTP_{code}": Problem for code in (401, 403, 404, 503, *faults)} | {f"HTTP_{status}": answer}
    return _tree.validate(**questions, resp=Response(**answers), skip_validation=True)


def openapi_document() -> dict[str, Any]:
    operations = [operation for path in _tree.spec["paths"].values() for operation in path.values()]
    for parameter in (each for operation in operations for each in operation["parameters"]):
        parameter["schema"] = parameter["schema"] or {"type": "string"}  # spectree does not know our URL converter
    return _tree.spec | {"servers": [{"url": request.script_root or "/"}]}
