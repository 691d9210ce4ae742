import contextvars
import dataclasses
import datetime
import enum
import functools
import threading
from typing import Annotated, Literal

import pydantic
import pytest

import chatcodec as cc
from chatcodec.processor import Tool
from tests.processor.scripted import Scripted, get_weather

pytestmark = pytest.mark.anyio


class Unit(enum.Enum):
    CELSIUS = "c"
    KELVIN = "k"


@dataclasses.dataclass
class Place:
    title: str
    floor: int = 0


async def run(function, arguments=None):
    return await Tool(function, name="f").run(cc.ToolCall("c1", "f", arguments))


def test_the_schema_comes_from_hints_and_docstring():
    def book(
        place: "Place",
        nights: Annotated[int, pydantic.Field(ge=1, description="How long.")],
        unit: Literal["a", "b"] = "a",
        note=None,
    ) -> "OnlyForTypeCheckers":  # noqa: F821
        """Book a room.

        Args:
            place: Where,
                exactly.
            nights (int): Loses to the hint's own description.
        """

    tool = Tool(book)
    assert (tool.name, tool.description) == ("book", "Book a room.")
    assert tool.parameters["required"] == ["place", "nights"]
    assert tool.parameters["additionalProperties"] is False
    assert tool.parameters["properties"] == {
        "place": {"$ref": "#/$defs/Place", "description": "Where, exactly."},
        "nights": {"type": "integer", "minimum": 1, "description": "How long."},
        "unit": {"type": "string", "enum": ["a", "b"], "default": "a"},
        "note": {"default": None},
    }
    assert list(tool.parameters["$defs"]["Place"]["properties"]) == ["title", "floor"]


@pytest.mark.parametrize(
    ("docstring", "description"),
    [
        ("Add.\n\nArgs:\n    a (int): One:\n        first.\n    b: Two.\n", "Add."),
        ("Add.\nArgs:\na: One: first.\nb: Two.\nCaution: slow.", "Add.\nCaution: slow."),
        (
            "Add.\n\nArgs:\n  a: One: first.\n\n  b:\n    Two.\n\nReturns:\n  a: The sum.",
            "Add.\n\nReturns:\n  a: The sum.",
        ),
        ("Add.\n\nParameters\n----------\na : int\n    One: first.\nb\n    Two.", "Add."),
        ("Add.\n\n:param int a: One:\n    first.\n:type a: int\n:param b: Two.", "Add."),
    ],
)
def test_docstring_styles(docstring, description):
    def add(a, b): ...

    add.__doc__ = docstring
    tool = Tool(add)
    assert tool.description == description
    assert tool.parameters["properties"] == {
        "a": {"description": "One: first."},
        "b": {"description": "Two."},
    }


async def test_arguments_are_converted():
    seen = []

    def plan(day: datetime.date, /, place: Place, *rest, unit: Unit = Unit.KELVIN, **more: int):
        seen.append((day, place, unit, more))

    await run(plan, {"day": "2025-03-01", "place": {"title": "Inn"}, "extra": "7"})
    assert seen == [(datetime.date(2025, 3, 1), Place("Inn"), Unit.KELVIN, {"extra": 7})]


async def test_any_parameter_name_works():
    def odd(self: int, _hidden: int, model_config: int, schema: int, keywords: int):
        return [self, _hidden, model_config, schema, keywords]

    names = ["self", "_hidden", "model_config", "schema", "keywords"]
    assert (await run(odd, dict(zip(names, range(5), strict=True)))).value == [0, 1, 2, 3, 4]


async def test_defaults_are_the_functions_own():
    log = []

    def note(into: list = log, times: int = pydantic.Field(2, ge=1)):
        into.append(times)

    await run(note)
    assert log == [2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "$.city: Missing"),
        ({"city": 5}, "$.city: Input should be a valid string"),
        ({"city": "Oslo", "day": 1}, "$.day: Unexpected"),
        ('{"city": "Os', "not a JSON object"),
    ],
)
async def test_invalid_arguments_are_explained(arguments, message):
    result = await run(get_weather, arguments)
    assert result.is_error
    assert result.value["type"] == "InvalidArgumentsError"
    assert message in result.value["message"]


async def test_what_partial_fixed_is_not_the_models_to_choose():
    def look_up(lock: threading.Thread, user: str, **filters):
        """Look up."""
        return user

    tool = Tool(functools.partial(look_up, threading.Thread(), user="ada"))
    assert (tool.name, tool.description, tool.parameters["properties"]) == (
        "look_up",
        "Look up.",
        {},
    )
    assert (await run(tool)).value == "ada"
    assert (await run(tool, {"user": "root"})).is_error


async def test_every_kind_of_callable_runs():
    async def double(n: int):
        return 2 * n

    class Doubler:
        async def __call__(self, n: "int"):
            return 2 * n

        def method(self, n: int):
            return 2 * n

    wrapped = functools.wraps(double)(lambda **keywords: double(**keywords))
    for function in (
        double,
        Doubler(),
        Doubler().method,
        wrapped,
        functools.cache(Doubler().method),
    ):
        assert (await run(function, {"n": "4"})).value == 8


async def test_generators_are_collected():
    def plain():
        yield threading.current_thread() is threading.main_thread()

    async def awaited():
        yield 1

    assert (await run(plain)).value == [False]
    assert (await run(awaited)).value == [1]


async def test_a_sync_tool_sees_the_callers_context():
    user = contextvars.ContextVar("user")
    user.set("ada")
    assert (await run(lambda: user.get())).value == "ada"


@pytest.mark.parametrize(
    ("outcome", "text"),
    [
        ({"n": 1, "ok": True}, '{"n":1,"ok":true}'),
        (None, "null"),
        (False, "false"),
        ("plain", "plain"),
        ((Place("Inn"), Unit.KELVIN), '[{"title":"Inn","floor":0},"k"]'),
        ({"on": datetime.date(2025, 3, 1), "tags": {1}}, '{"on":"2025-03-01","tags":[1]}'),
    ],
)
async def test_a_result_is_json(outcome, text):
    result = await run(lambda: outcome)
    assert (result.id, result.name, result.text, result.is_error) == ("c1", "f", text, False)


async def test_a_tool_may_give_parts_or_a_whole_result():
    image = cc.Image(b"png", mime_type="image/png")
    assert (await run(lambda: ["See:", image])).content == (cc.Text("See:"), image)
    own = await run(lambda: cc.ToolResult(None, value=1, is_error=True))
    assert own == cc.ToolResult("c1", "f", 1, is_error=True)


@pytest.mark.parametrize("function", [object, lambda: float("nan"), lambda: next(iter(()))])
async def test_what_cannot_be_sent_is_an_error_result(function):
    assert (await run(function)).is_error


async def test_an_error_result_is_the_one_that_a_message_gives():
    def f():
        raise KeyError("k")

    [bound] = cc.Message.with_tools([cc.ToolCall("c1", "f")]).functions([Tool(f)])
    assert await run(f) == bound()


def test_what_cannot_be_a_tool_is_named():
    def opaque(n: int, thread: threading.Thread): ...

    def unknown(x: "Missing"): ...  # noqa: F821

    with pytest.raises(TypeError, match="opaque: the type of parameter 'thread'"):
        Tool(opaque)
    with pytest.raises(TypeError, match="unknown: the type of parameter 'x'"):
        Tool(unknown)
    with pytest.raises(ValueError, match="<lambda>"):
        Tool(lambda: 1)
    with pytest.raises(TypeError, match="found dict"):
        Tool({"name": "f"})
    with pytest.raises(ValueError, match="two tools are named 'get_weather'"):
        Scripted(tools=[get_weather, Tool(get_weather)])
    with pytest.raises(TypeError, match="a list of tools"):
        Scripted(tools=get_weather)


async def test_a_tool_may_give_messages():
    history = cc.MessageList([cc.UserMessage("a"), cc.AssistantMessage("b")])
    result = await run(lambda: {"found": history})
    assert result.value == {"found": [message.to_dict() for message in history]}
