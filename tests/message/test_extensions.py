import enum
import sys
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pytest

import chatcodec as cc


class Tier(enum.Enum):
    HOT = "hot"


class Span(NamedTuple):
    start: int
    tier: Tier


@dataclass
class Short:
    seconds: int


@dataclass
class Long:
    seconds: int
    region: str


@cc.extension("test.cache")
@dataclass(frozen=True)
class Cache:
    enabled: bool
    tier: Tier | None = None
    lives: list[Short | Long] = field(default_factory=list)
    spans: dict[str, tuple[Span, ...]] = field(default_factory=dict)
    note: str = None
    free: Any = None


def holding(data):
    return cc.UserMessage(extensions={"test.cache": data})


def test_an_extension_comes_back_typed():
    cache = Cache(True, Tier.HOT, [Short(1), Long(2, "eu")], {"a": (Span(1, Tier.HOT),)})
    plain = cc.UserMessage("x")
    [loaded] = cc.loads(cc.dumps([plain.with_extension(cache)]))
    assert (loaded.id, loaded.extension(Cache)) == (plain.id, cache)
    assert type(loaded.extension(Cache).spans["a"][0]) is Span
    assert plain.extension(Cache) is None


def test_a_message_holds_one_of_each_name():
    message = cc.UserMessage(extensions=[Cache(True)]).with_extension(Cache(False))
    assert list(message.extensions) == ["test.cache"]
    assert message.extensions["test.cache"]["enabled"] is False


def test_an_unregistered_one_is_kept_and_nothing_is_imported():
    message = cc.UserMessage(extensions={"this": {"s": 1}}).with_extension(Cache(True))
    assert cc.loads(cc.dumps([message]))[0].extensions["this"] == {"s": 1}
    assert "this" not in sys.modules


def test_a_name_can_be_registered_again_and_loading_runs_nothing():
    built = []

    @cc.extension("test.cache")
    @dataclass
    class Newer:
        enabled: bool
        added: int = 7

        def __post_init__(self):
            built.append(self)

    [message] = cc.loads(cc.dumps([holding(Cache(True))]))
    assert built == []
    assert message.extension(Newer) == Newer(True, 7)


@pytest.mark.parametrize("data", [{"enabled": "secret"}, {}, [], {"enabled": True, "tier": "x"}])
def test_data_that_does_not_fit_fails_only_when_asked_for(data):
    message = holding(data)
    assert message.extensions == {"test.cache": data}
    with pytest.raises(cc.DecodeError, match=r"test\.cache") as caught:
        message.extension(Cache)
    assert "secret" not in str(caught.value)


def test_what_is_not_json_is_refused():
    cycle = []
    cycle.append(cycle)
    for free in (b"x", cycle):
        with pytest.raises(cc.EncodeError, match=r"\$\.extensions"):
            cc.UserMessage().with_extension(Cache(True, free=free))


def test_misuse_is_explained():
    with pytest.raises(TypeError, match=r"registered.*found Short"):
        cc.UserMessage().with_extension(Short(1))
    with pytest.raises(TypeError, match="dataclass"):
        cc.extension("test.x")(int)
    with pytest.raises(TypeError, match="takes a name"):
        cc.extension(Short)


def test_string_annotations_may_name_the_classes_of_a_function():
    @dataclass
    class Leaf:
        tier: "Tier"

    @dataclass
    class Branch:
        leaves: "tuple[Leaf, ...]"

    @cc.extension("test.tree")
    @dataclass
    class Tree:
        class Kind(enum.Enum):
            OAK = "oak"

        kind: "Kind"
        branch: "Branch"
        graft: "Tree | None" = None

    young = Tree(Tree.Kind.OAK, Branch((Leaf(Tier.HOT),)))
    tree = Tree(Tree.Kind.OAK, Branch(()), young)
    assert cc.UserMessage("x").with_extension(tree).extension(Tree) == tree
