"""Loaded metadata stays JSON until it is read. Nobody can tell."""

import copy
import pickle

import pytest

import chatcodec as cc

METADATA = {"anthropic": {"model": "m"}, "tags": ["a"]}
STORED = cc.dumps(cc.MessageList([cc.UserMessage("Hello")], METADATA))


@pytest.mark.parametrize("was_read", [False, True])
@pytest.mark.parametrize(
    "derive",
    [
        cc.MessageList,
        cc.MessageList.repair,
        copy.copy,
        copy.deepcopy,
        lambda history: history[:],
        lambda history: history.fit(100),
        lambda history: pickle.loads(pickle.dumps(history)),
    ],
)
def test_a_copy_has_metadata_of_its_own(derive, was_read):
    history = cc.loads(STORED)
    assert not was_read or history.metadata == METADATA
    derived = derive(history)
    assert cc.dumps(derived) == STORED
    derived.metadata["tags"].append("b")
    assert cc.loads(cc.dumps(derived)).metadata["tags"] == ["a", "b"]
    assert history.metadata == METADATA


def test_a_change_reaches_a_providers_request():
    history = cc.loads(STORED)
    assert cc.dumps(history, format="anthropic").startswith(b'{"model":"m",')
    history.metadata["anthropic"]["model"] = "n"
    assert cc.dumps(history, format="anthropic").startswith(b'{"model":"n",')
