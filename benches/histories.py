"""The histories that are measured: a corpus if one is given, else generated ones."""

import functools
import gzip
import itertools
import json
from pathlib import Path

import chatcodec as cc
from chatcodec.cli.sample import sample_history

STYLES = ("chat", "agent", "multilingual")


def compact(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


@functools.cache
def conversations(corpus, style):
    """Lines of OpenAI chat, some megabytes in all."""
    if not corpus:
        return [compact({"messages": sample_history(21, seed, style)}) for seed in range(400)]
    return gzip.decompress((Path(corpus) / f"{style}.jsonl.gz").read_bytes()).splitlines()


@functools.cache
def _corpus_messages(corpus, style):
    return [m for line in conversations(corpus, style) for m in json.loads(line)["messages"]]


class History:
    """One history in each spelling. A corpus file is repeated until it has `count` messages."""

    def __init__(self, corpus, style, count):
        source = _corpus_messages(corpus, style) if corpus else sample_history(count, style=style)
        self.label = f"{style}, {count:,}"
        self.count = count
        self.openai = compact(list(itertools.islice(itertools.cycle(source), count)))
        self.stored = cc.dumps(cc.loads(self.openai, format="openai-chat"))

    @functools.cached_property
    def reformatted(self):
        return json.dumps(json.loads(self.stored)).encode()
