import random
import subprocess
import sys

import pytest
from hypothesis import Phase, find, given, settings

import chatcodec as cc
from chatcodec.testing import histories, messages
from tests.files.support import lines_of, stored


@given(histories(metadata=False))
def test_any_history_round_trips_as_lines(history):
    assert history.metadata == {}
    if history:
        assert stored(cc.loads(lines_of(history))) == stored(history)


@given(histories(paired=True, min_size=2, max_size=9))
def test_paired_histories_are_what_a_provider_takes(history):
    assert 2 <= len(history) <= 9
    assert history.check() == []
    assert history[history[0].is_system].is_user


@given(messages(role="assistant"))
def test_the_role_can_be_chosen(message):
    assert type(message) is cc.AssistantMessage


def test_every_class_part_and_field_turns_up():
    parts = [cc.Text, cc.Thinking, cc.Image, cc.Audio, cc.Video, cc.Document, cc.Raw]
    missing = {*parts, cc.ToolCall, cc.ToolResult, cc.Message, cc.SystemMessage, cc.UserMessage}
    missing |= {cc.AssistantMessage, cc.ToolMessage, "reasoning_content", "compaction", "tools"}
    missing |= {"instructions", "usage", "name", "model", "stop_reason", "annotations"}
    missing |= {"metadata", "extensions", rb"\u0000", rb"\ud83d", b"raw_arguments", b"is_error"}
    missing |= {b'"signature"', b"thoughtSignature", b"cache_control", b"cache_point", b"srvtoolu"}

    def completes(history):
        data = cc.dumps(history)
        missing.difference_update(
            [each for each in missing if type(each) is bytes and each in data]
        )
        for message in history:
            missing.difference_update([type(message), *map(type, message.parts)], message.to_dict())
        return not missing

    search = settings(settings.get_profile("long"), phases=[Phase.generate], database=None)
    find(histories(), completes, settings=search, random=random.Random(0))
    assert not missing


def test_sizes_are_checked():
    with pytest.raises(ValueError, match="min_size"):
        histories(min_size=3, max_size=2)


def test_a_missing_hypothesis_names_the_extra():
    script = "import sys; sys.modules['hypothesis'] = None; from chatcodec.testing import histories"
    failed = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert b"chatcodec[testing]" in failed.stderr
