"""The shape that a reply is asked to have, and reading a reply in that shape."""

import re
from collections.abc import Mapping
from typing import Any, TypeAlias

from chatcodec._backend import backend
from chatcodec._extras import require
from chatcodec._json import text_to_utf8
from chatcodec.message import Message
from chatcodec.processor.errors import StructuredOutputError

SchemaLike: TypeAlias = Mapping[str, Any] | type


class ResponseSchema:
    """One interface to a JSON schema, a dataclass or a pydantic model."""

    def __init__(self, source: SchemaLike) -> None:
        self.source = source
        self.json_schema: dict[str, Any]
        if isinstance(source, Mapping):
            self._validator = None
            self.json_schema = backend.decode_json(backend.encode_json(source))
        elif isinstance(source, type):
            require("pydantic", "processor")
            from chatcodec.processor.validation import Validator

            self._validator = Validator(source)
            self.json_schema = _with_inline_root(self._validator.json_schema)
        else:
            raise TypeError(
                "expected a JSON schema, a dataclass or a pydantic model as the response schema, "
                f"found an instance of {type(source).__name__}"
            )
        title = str(self.json_schema.get("title") or "response")
        self.name = re.sub(r"[^A-Za-z0-9_-]", "_", title)[:64]

    def read(self, reply: Message) -> Any:
        """An instance of the class, or plain data for a JSON schema."""
        text = reply.text.strip()
        if text.startswith("```"):
            text = reply.extract_last_code() or text
        try:
            data = backend.decode_json(text_to_utf8(text))
            return data if self._validator is None else self._validator.validate(data)
        except ValueError as error:
            stop = f" (stop reason: {reply.stop_reason})" if reply.stop_reason else ""
            raise StructuredOutputError(
                f"the reply does not fit the schema {self.name}{stop}: {error}", partial=reply
            ) from error


def _with_inline_root(schema: dict[str, Any]) -> dict[str, Any]:
    """A recursive model's schema is only a reference, and providers want an object at the root."""
    if "$ref" not in schema:
        return schema
    definitions = schema["$defs"]
    return {**definitions[schema["$ref"].rpartition("/")[2]], "$defs": definitions}
