import json

import pytest

import chatcodec as cc
from tests.golden.providers.histories import HISTORIES
from tests.golden.providers.inputs import INPUTS
from tests.golden.providers.results import HERE, SOURCES, lines_of, path_of


@pytest.mark.parametrize("source", SOURCES)
def test_reading_and_writing_give_the_golden_results(source):
    golden = path_of(source).read_bytes().decode().split("\n")[:-1]
    for line, expected in zip(lines_of(source), golden, strict=True):
        assert line == expected


@pytest.mark.parametrize("format", INPUTS)
def test_render_gives_what_dumps_writes(format):
    for history in HISTORIES.values():
        options = {"format": format, "on_loss": "ignore", "file_root": HERE}
        assert cc.render(history, **options) == json.loads(cc.dumps(history, **options))
