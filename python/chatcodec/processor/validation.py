"""Everything that needs pydantic. Import it only after `require("pydantic", "processor")`."""

import functools
import inspect
import sys
import typing
from collections.abc import Callable, Mapping
from contextlib import suppress
from inspect import Parameter
from types import SimpleNamespace
from typing import Any

from pydantic import Field, PydanticUserError, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import PydanticSerializationError, to_jsonable_python

from chatcodec._backend import backend
from chatcodec.message import Message
from chatcodec.message.values import freeze
from chatcodec.processor.docstrings import read_docstring

_MOST_PROBLEMS_SHOWN = 10


class MismatchError(ValueError):
    """JSON does not fit a type. The text says where and why, and quotes no value."""


class _WithoutFieldTitles(GenerateJsonSchema):
    """A title that repeats its field's name only costs tokens."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class Validator:
    """A type's JSON schema, and the way from JSON to that type."""

    def __init__(self, annotation: Any) -> None:
        try:
            self._adapter: TypeAdapter[Any] = TypeAdapter(annotation)
            self.json_schema = self._adapter.json_schema(schema_generator=_WithoutFieldTitles)
        except PydanticUserError as error:
            raise TypeError(error.message.split("\n")[0]) from error

    def validate(self, data: object) -> Any:
        try:
            # As JSON, so that a strict model still takes a date in a string.
            return self._adapter.validate_json(backend.encode_json(data))
        except ValidationError as error:
            problems = [
                f"{_path(problem['loc'])}: {problem['msg']}"
                for problem in error.errors()[:_MOST_PROBLEMS_SHOWN]
            ]
            raise MismatchError("; ".join(problems)) from None


class Signature:
    """A function's parameters as a JSON object, described by its type hints and docstring."""

    def __init__(self, function: Callable[..., Any]) -> None:
        source, fixed = _unwrap(function)
        # What `functools.partial` fixed is not the model's to choose.
        parameters = [
            parameter.replace(annotation=_resolved(parameter, source))
            for parameter in inspect.signature(function).parameters.values()
            if parameter.kind is not Parameter.VAR_POSITIONAL and parameter.name not in fixed
        ]
        self._fixed = fixed
        self._positional = [p.name for p in parameters if p.kind is Parameter.POSITIONAL_ONLY]
        self._validator = _validator_of(parameters)
        docstring = read_docstring(_documentation(source), [p.name for p in parameters])
        self.name: str = getattr(source, "__name__", type(source).__name__)
        self.description = docstring.description
        self.json_schema: dict[str, Any] = {"properties": {}, **self._validator.json_schema}
        for parameter in parameters:
            schema = self.json_schema["properties"].get(parameter.name, {})
            if parameter.name in docstring.parameters:
                schema.setdefault("description", docstring.parameters[parameter.name])
            if _has_plain_default(parameter):
                with suppress(PydanticSerializationError, ValueError):
                    schema["default"] = _strict_json(parameter.default)

    def bind(self, arguments: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """The positional and keyword arguments, checked and converted."""
        if taken := sorted(self._fixed & arguments.keys()):
            raise MismatchError(f"$.{taken[0]}: Unexpected keyword argument")
        keywords = self._validator.validate(arguments)
        return [keywords.pop(name) for name in self._positional], keywords


class ReadySignature:
    """A function whose parameters' schema is given. Only the arguments' names are checked."""

    def __init__(self, function: Callable[..., Any], schema: Mapping[str, Any]) -> None:
        if not isinstance(schema, Mapping):
            raise TypeError(f"expected a JSON schema as parameters, found {type(schema).__name__}")
        source, self._fixed = _unwrap(function)
        self._signature = inspect.signature(function)
        names = list(self._signature.parameters)
        self.name: str = getattr(source, "__name__", type(source).__name__)
        self.description = read_docstring(_documentation(source), names).description
        self.json_schema: dict[str, Any] = backend.decode_json(freeze(schema, "$.parameters"))

    def bind(self, arguments: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        if taken := sorted(self._fixed & arguments.keys()):
            raise MismatchError(f"$.{taken[0]}: Unexpected keyword argument")
        for name in self.json_schema.get("required") or ():
            if name not in arguments:
                raise MismatchError(f"$.{name}: Missing required keyword argument")
        try:
            self._signature.bind(**arguments)
        except TypeError as error:
            raise MismatchError(f"$: {error}") from None
        return [], dict(arguments)


def to_json_data(value: object) -> Any:
    """Plain JSON data for models, dataclasses, dates, sets, messages and the like."""
    return to_jsonable_python(value, fallback=_message_data)


def _message_data(value: object) -> dict[str, Any]:
    if not isinstance(value, Message):
        raise PydanticSerializationError(f"expected a JSON value, found {type(value).__name__}")
    return value.to_dict()


def _strict_json(value: object) -> Any:
    return backend.decode_json(backend.encode_json(to_json_data(value)))


def _unwrap(function: Callable[..., Any]) -> tuple[Any, set[str]]:
    fixed: set[str] = set()
    while isinstance(function, functools.partial):
        fixed |= function.keywords.keys()
        function = function.func
    return function, fixed


def _documentation(source: Any) -> str | None:
    if inspect.isroutine(source):
        return inspect.getdoc(source)
    method = vars(type(source)).get("__call__")
    text: str | None = (method.__doc__ if inspect.isfunction(method) else None) or source.__doc__
    return text


def _resolved(parameter: Parameter, source: Any) -> Any:
    """One hint at a time, since the return hint may name what only a type checker imports."""
    if parameter.annotation is Parameter.empty:
        return Any
    function = inspect.unwrap(source)
    module = sys.modules.get(getattr(function, "__module__", ""))
    names = getattr(function, "__globals__", None) or getattr(module, "__dict__", {})
    owner = SimpleNamespace(__annotations__={"hint": parameter.annotation})
    try:
        return typing.get_type_hints(owner, names, include_extras=True)["hint"]
    except NameError as error:
        raise TypeError(f"the type of parameter {parameter.name!r} is unknown: {error}") from error


def _has_plain_default(parameter: Parameter) -> bool:
    return parameter.default is not Parameter.empty and not isinstance(parameter.default, FieldInfo)


def _validator_of(parameters: list[Parameter]) -> Validator:
    try:
        return Validator(_collector(parameters))
    except TypeError as error:
        for parameter in parameters:
            try:
                Validator(_collector([parameter]))
            except TypeError:
                reason = f"the type of parameter {parameter.name!r} has no JSON schema"
                raise TypeError(f"{reason}; fix its value with functools.partial") from error
        raise


def _collector(parameters: list[Parameter]) -> Callable[..., dict[str, Any]]:
    """A function that takes these parameters by keyword, and only returns them."""

    def collect(**keywords: Any) -> dict[str, Any]:
        return keywords

    signature = inspect.Signature([_as_keyword(parameter) for parameter in parameters])
    collect.__signature__ = signature  # type: ignore[attr-defined]
    collect.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return collect


def _as_keyword(parameter: Parameter) -> Parameter:
    if parameter.kind is Parameter.VAR_KEYWORD:
        return parameter
    keyword = parameter.replace(kind=Parameter.KEYWORD_ONLY)
    if _has_plain_default(parameter):
        # pydantic would pass a copy of a mutable default, where Python passes the object itself.
        return keyword.replace(default=Field(default_factory=lambda: parameter.default))
    return keyword


def _path(location: tuple[int | str, ...]) -> str:
    return "$" + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
