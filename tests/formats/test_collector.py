"""Reading a large foreign document leaves the cycle collector as it found it."""

import gc
import json
import os
from contextlib import suppress

import pytest

import chatcodec as cc
from chatcodec.formats.collector import collector_paused

TURNS = [{"role": "user", "parts": [{"text": "Hello."}]}] * 2000


@pytest.mark.parametrize("ending", [[], [7]], ids=["loaded", "refused"])
@pytest.mark.parametrize("was_enabled", [True, False])
def test_the_setting_is_kept(was_enabled, ending):
    data = json.dumps({"contents": TURNS + ending})
    (gc.enable if was_enabled else gc.disable)()
    try:
        with suppress(cc.FormatError):
            cc.loads(data)
        assert gc.isenabled() == was_enabled
    finally:
        gc.enable()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_does_not_inherit_the_pause():
    with collector_paused(10**6):
        assert not gc.isenabled()
        if (child := os.fork()) == 0:
            os._exit(0 if gc.isenabled() else 1)
    assert os.waitpid(child, 0)[1] == 0
