"""The form that `dumpd` writes, in which an object with the key `lc` names a class to build.

Data that only looks like one is escaped. That must survive a round trip, or LangChain would
build whatever a model or a user had put into a message.
"""

from typing import Any

from chatcodec.errors import Path, Step
from chatcodec.formats.interface import Json

_ESCAPE = "__lc_escaped__"
_MODULE = ("langchain", "schema", "messages")
_PLAIN_CLASSES = {
    "HumanMessage": "human",
    "AIMessage": "ai",
    "SystemMessage": "system",
    "ToolMessage": "tool",
    "FunctionMessage": "function",
    "ChatMessage": "chat",
}
TYPE_OF_CLASS = (
    _PLAIN_CLASSES
    | {f"{name}Chunk": f"{name}Chunk" for name in _PLAIN_CLASSES}
    | {"RemoveMessage": "remove"}
)
_CLASS_OF_TYPE = {kind: name for name, kind in TYPE_OF_CLASS.items()}


def class_path(kind: str) -> list[str]:
    return [*_MODULE, _CLASS_OF_TYPE[kind]]


def unescaped(value: Any, objects: list[list[Step]], path: Path = ()) -> Any:
    """The data without escapes. `objects` gains the paths of the real serialised objects in it."""
    if type(value) is list:
        return [unescaped(item, objects, (*path, index)) for index, item in enumerate(value)]
    if type(value) is not dict:
        return value
    if "lc" in value and path:
        objects.append(list(path))
        return value
    if len(value) == 1 and _ESCAPE in value and path:
        return value[_ESCAPE]
    return {
        key: unescaped(item, objects, (*path, key)) if type(item) in (list, dict) else item
        for key, item in value.items()
    }


def constructor(kind: str, fields: Json, module: list[Any], objects: list[Any]) -> Json:
    path = [*module, _CLASS_OF_TYPE[kind]] if module else class_path(kind)
    kwargs = {key: _escaped(item, objects, [key]) for key, item in fields.items()}
    return {"lc": 1, "type": "constructor", "id": path, "kwargs": kwargs}


def as_typed_dict(message: Json) -> Json:
    """A written message as `messages_to_dict` has it, which LangChain reads without `load`."""
    if "lc" not in message:
        return message
    return {"type": TYPE_OF_CLASS[message["id"][-1]], "data": unescaped(message["kwargs"], [])}


def _escaped(value: Any, objects: list[Any], path: list[Step]) -> Any:
    if isinstance(value, list):
        return [_escaped(item, objects, [*path, index]) for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    if "lc" in value or (len(value) == 1 and _ESCAPE in value):
        return value if path in objects else {_ESCAPE: value}
    return {key: _escaped(item, objects, [*path, key]) for key, item in value.items()}
