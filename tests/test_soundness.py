"""Misusing the extension may raise anything, but may not crash or make an invalid object.

Each program runs in a process of its own. `make test-memory` runs them under Valgrind.
"""

import os
import shlex
import subprocess
import sys
from textwrap import dedent

import pytest

from tests.backends.support import needs_rust

pytestmark = [needs_rust, pytest.mark.one_backend]

WRAPPER = shlex.split(os.environ.get("SOUNDNESS_WRAPPER", ""))
PRELUDE = """
import gc, json, sys
from contextlib import suppress
import chatcodec as cc
from chatcodec import _native
from chatcodec.message import members, parts

may_raise = suppress(Exception)
set_slot = object.__setattr__
set_class = object.__dict__["__class__"].__set__

def check_strings(value):
    if isinstance(value, str):
        assert not value.isascii() or max(map(ord, value), default=0) < 128, "a broken string"
    elif isinstance(value, dict | list):
        for item in value.items() if isinstance(value, dict) else value:
            check_strings(list(item) if isinstance(item, tuple) else item)

def register(classes={}, values={}, construct=members._construct):
    # Registering replaces these properties, so a second time needs them back.
    cc.ToolCall.arguments = cc.ToolResult.value = property(lambda self: None)
    for name, member in list(vars(cc.Message).items()):
        if type(member).__name__ == "getset_descriptor":
            delattr(cc.Message, name)
    values = parts.PART_CLASSES | {"unknown": parts.UnknownPart, "usage": cc.Usage} | values
    _native.register(cc.Message._classes | classes, values, construct, members._equals_other)
"""
BAD_JSON = r"""
BAD_JSON = [
    b'{"note":"a\n\xff"}', b'{"note":"\\\xff"}', b'{"note":"\xff"}', b'{"note":"\\u00e9"}',
    b'{"a":1,"a":2}', b'{"a": 1}', b'{},"role":"system"', b'{"a":', b'"', b"", b"nope", b"[1]",
    b'{"a":' + b"[" * 200_000, b'{"a":' * 200_000 + b"1" + b"}" * 200_000,
]
"""


def assert_survives(*programs):
    program = "\n".join([PRELUDE, *map(dedent, programs), "print('alive')"])
    command = [*WRAPPER, sys.executable, "-c", program]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert (done.returncode, done.stdout.strip()) == (0, "alive"), done.stderr[-2000:]


def test_bytes_that_are_no_json_in_a_private_slot_do_not_crash_the_interpreter():
    """A string that is made as ASCII may hold no other bytes (`PyUnicode_New`)."""
    assert_survives(r"""
        call, note = cc.ToolCall("c1", "cancel", {"note": "a"}), None
        set_slot(call, "_arguments", b'{"note":"a\n\xff"}')
        with may_raise:
            note = call.arguments["note"]
        check_strings(note)
    """)


def test_changing_the_extensions_class_does_not_crash_the_interpreter():
    """Its instances rely on its own constructor, so it has `Py_TPFLAGS_IMMUTABLETYPE`."""
    assert_survives("""
        with may_raise:
            _native.Record.__new__ = staticmethod(lambda cls: object.__new__(cls))
            record = _native.Record()
            del record
    """)


def test_reading_a_slot_of_bad_json_gives_what_decoding_it_gives():
    program = """
        def outcome(read):
            with may_raise:
                return read()

        call, result = cc.ToolCall("c", "f"), cc.ToolResult("c", "f", 1)
        for bad in BAD_JSON:
            set_slot(call, "_arguments", bad)
            set_slot(result, "_value", bad)
            expected = outcome(lambda: _native.decode_json(bad))
            assert outcome(lambda: call.arguments) == outcome(lambda: result.value) == expected
    """
    assert_survives(BAD_JSON, program)


def test_a_part_with_a_changed_slot_makes_a_valid_message_or_none():
    program = """
        values = [*BAD_JSON, *(b'{"extensions":%b}' % bad for bad in BAD_JSON)]
        values += [None, "", "é", -1, 2**70, (), ("é", cc.Thinking("")), (cc.Image(url=""), "é")]
        # JSON that the extension has checked, but for another slot.
        values += [cc.ToolResult("c", "f", value)._value for value in (1, "é", ["extensions", {}])]
        for make in [
            lambda: cc.Text("é"),
            lambda: cc.ToolCall("c", "f", {"k": "é"}),
            lambda: cc.ToolResult("c", "f", 1, content=["é", "a"]),
            lambda: cc.Raw("p", 1),
            lambda: cc.Image(b"a"),
            lambda: cc.Usage(1, 2),
        ]:
            classes = type(make()).__mro__
            slots = [slot for cls in classes for slot in vars(cls).get("__slots__", ())]
            for slot, value in ((slot, value) for slot in slots for value in values):
                part, message = make(), None
                set_slot(part, slot, value)
                with may_raise:
                    keywords = {"usage" if type(part) is cc.Usage else "content": part}
                    message = cc.AssistantMessage(**keywords)
                if message is not None:
                    stored = message.to_json()
                    assert cc.Message.from_json(stored).to_json() == stored, (slot, value)
                    check_strings([message.text, message.to_dict()])
    """
    assert_survives(BAD_JSON, program)


def test_checked_json_cannot_be_forged():
    assert_survives("""
        held = cc.ToolCall("c", "f", {"k": 1})._arguments
        checked = type(held)
        assert checked is not bytes and hash(held) == hash(b'{"k":1}')

        class Other(bytes):
            __slots__ = ()

        for forge in [
            lambda: checked(b"x"),
            lambda: bytes.__new__(checked, b"x"),
            lambda: checked.fromhex("ff"),
            lambda: type("Sub", (checked,), {}),
            lambda: set_class(Other(b"x"), checked),
            lambda: setattr(checked, "__new__", None),
        ]:
            with suppress(TypeError):
                forge()
                sys.exit("it was forged")
    """)


def test_bad_json_as_a_lists_metadata_is_not_written_to_a_request():
    program = """
        from chatcodec.declarations import PROVIDERS

        for format in PROVIDERS:
            for bad in BAD_JSON:
                history, request = cc.MessageList([cc.UserMessage("a")]), b"{}"
                history._metadata = b'{"%b":{"user":%b}}' % (format.encode(), bad)
                with may_raise:
                    request = cc.dumps(history, format=format)
                assert type(json.loads(request)) is dict
    """
    assert_survives(BAD_JSON, program)


def test_bad_json_as_the_files_of_a_request():
    program = r"""
        history = [cc.UserMessage(cc.Image(path="p", mime_type="image/png"))]
        texts = [b"a\n\xff", b'a\n","k":' + b"[" * 200_000, b"\\\xff"]
        for files in [*BAD_JSON, *(b'{"p":"%b"}' % text for text in texts)]:
            for format in ("anthropic", "openai-chat", "gemini"):
                arguments, request = (history, format, "data", None, None, False, True, files), None
                with may_raise:
                    request = _native.write_request(*arguments)
                check_strings(request)
    """
    assert_survives(BAD_JSON, program)


def test_a_long_chain_of_parts_is_freed_without_deep_recursion():
    assert_survives("""
        last = None
        for _ in range(500_000):
            part = cc.Text("a")
            set_slot(part, "text", last)
            last = part
        del part, last
    """)


def test_a_long_chain_of_messages_is_freed_without_deep_recursion():
    assert_survives("""
        last, stored = None, cc.UserMessage("a").to_json()
        for _ in range(500_000):
            last = _native.decode_message(stored, last)
        del last
    """)


def test_a_very_long_path_of_a_column():
    assert_survives("""
        assert _native.split_columns(b'{"a":1}', ["a." * 500_000]) == [[None]]
    """)


def test_a_mapping_that_calls_the_encoder_again_from_deep_in_a_value():
    assert_survives("""
        from collections import UserDict

        class Again(UserDict):
            def items(self):
                cc.UserMessage("a", metadata={"k": value})

        value = Again()
        for _ in range(250):
            value = [value]
        with may_raise:
            Again().items()
        assert cc.UserMessage("a", metadata=UserDict(k=[1])).metadata == {"k": [1]}
    """)


def test_an_error_while_the_interpreter_exits():
    assert_survives("""
        class Late:
            def __del__(self, build=cc.UserMessage, new_id=cc.uuid7, error=Exception):
                for fail in (lambda: build(5), lambda: new_id(5)):
                    try:
                        fail()
                    except error:
                        pass

        late = Late()
    """)


def test_registering_a_constructor_that_calls_itself():
    assert_survives("""
        register()
        with may_raise:
            register(construct=cc.Message)
            cc.Message()
    """)


@pytest.mark.parametrize(
    "program",
    [
        """
        class Large(_native.Record, metaclass=lying(_native.Record)):
            pass

        with may_raise:
            register(classes={"user": Large})
            cc.loads(b'[{"role":"user","content":"a"}]')[0].note = 1
            sys.exit("it was accepted")
        """,
        """
        class Large(cc.Text, metaclass=lying(cc.Text)):
            pass

        with may_raise:
            register(values={"text": Large})
            sys.exit("it was accepted")
        """,
    ],
    ids=["message", "part"],
)
def test_registering_a_class_that_lies_about_its_size(program):
    lying = """
        def lying(model):
            names = ("__basicsize__", "__dictoffset__", "__weakrefoffset__")
            return type("Lying", (type,), {name: getattr(model, name) for name in names})
    """
    assert_survives(lying, program)


def test_no_message_is_made_without_its_record():
    assert_survives("""
        import copyreg

        class Plain(_native.Record):
            __slots__ = ()

            def __new__(cls):
                return object.__new__(cls)

        cc.UserMessage.__new__ = Plain.__new__
        for cls in (_native.Record, Plain, cc.Message, cc.UserMessage):
            for make in (object.__new__, lambda cls: copyreg._reconstructor(cls, object, None)):
                with suppress(TypeError):
                    make(cls)
                    sys.exit("it was made")
            with may_raise:
                _native.decode(b"[]", cls)
                sys.exit("it was taken for a list")
    """)


def test_changing_the_class_of_a_message_or_a_part():
    assert_survives("""
        del members.MessageMembers.__init_subclass__
        classes = [_native.Record, cc.Message, cc.ToolMessage, cc.Thinking, cc.Usage, object]
        classes += [
            type("Sub", (base,), body)
            for base in (_native.Record, cc.UserMessage, cc.Text)
            for body in ({}, {"__slots__": ()}, {"__slots__": (), "__del__": lambda self: None})
        ]
        stored = cc.dumps([cc.UserMessage("a")] * 9)
        for cls in classes:
            for value in (cc.UserMessage("a"), cc.loads(stored)[3], cc.Text("a")):
                with may_raise:
                    set_class(value, cls)
                with may_raise:
                    value.__init__("b")
                with may_raise:
                    repr(value), hash(value), cc.dumps([value]), cc.UserMessage(value)
                gc.collect(0)
    """)


def test_a_list_that_the_collector_empties_while_it_is_in_use():
    assert_survives("""
        stored = cc.dumps([cc.AssistantMessage([cc.ToolCall("c", "f"), "é"])] * 30)
        history = []
        gc.callbacks.append(lambda phase, info: history.clear())
        for threshold in (1, 2, 5):
            gc.set_threshold(threshold)
            for use in (_native.check, _native.repair, _native.for_model, _native.encode):
                history.extend(cc.loads(stored))
                with may_raise:
                    use(history)
    """)
