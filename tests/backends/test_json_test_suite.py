"""JSONTestSuite's parsing files, each placed in a message as a metadata value."""

import json
import tarfile
from pathlib import PurePosixPath

import pytest

import chatcodec as cc
from chatcodec import reference
from tests.backends.support import holding, on_both_backends

pytestmark = pytest.mark.one_backend


@pytest.fixture(scope="module")
def suite(shared):
    """The files by their first letter: `y` must be accepted, `n` refused, and `i` is open."""
    files = {"y": {}, "n": {}, "i": {}}
    with tarfile.open(shared / "samples/json/test_parsing.tar.gz") as archive:
        for member in archive:
            name = PurePosixPath(member.name).name
            if name.endswith(".json"):
                files[name[0]][name] = archive.extractfile(member).read()
    return files


def answers(backend, value):
    """The stored message or the error, from `loads` and from the backend's reader on its own."""
    found = []
    for read, data in [
        (lambda data: backend.loads(data)[0], b"[%b]" % holding(value)),
        (backend.Message.from_json, holding(value)),
    ]:
        try:
            found.append(read(data).to_json())
        except cc.DecodeError as error:
            found.append((type(error), error.path, error.offset, error.line))
    return found


def as_json_dumps_spells_it(value):
    text = json.dumps(json.loads(value), ensure_ascii=False, separators=(",", ":"))
    return holding(text.encode("utf-8", "backslashreplace"))


@on_both_backends
def test_all_95_valid_files_are_accepted_with_their_values(backend, suite):
    assert len(suite["y"]) == 95
    for name, value in suite["y"].items():
        assert answers(backend, value) == [as_json_dumps_spells_it(value)] * 2, name


@on_both_backends
def test_all_188_invalid_files_are_refused(backend, suite):
    assert len(suite["n"]) == 188
    for name, value in suite["n"].items():
        assert [type(answer) for answer in answers(backend, value)] == [tuple, tuple], name


def test_the_backends_refuse_the_invalid_files_at_the_same_place(suite):
    for name, value in suite["n"].items():
        assert answers(cc, value) == answers(reference, value), name


def test_the_backends_give_the_same_answer_on_the_other_35(suite):
    assert len(suite["i"]) == 35
    for name, value in suite["i"].items():
        found = answers(cc, value)
        assert found == answers(reference, value), name
        if any(isinstance(answer, bytes) for answer in found):
            assert found == [as_json_dumps_spells_it(value)] * 2, name
