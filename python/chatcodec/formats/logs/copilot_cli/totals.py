"""Only a shutdown counts input, and only as totals. This gives them to the replies before it."""

from chatcodec.formats.interface import Json
from chatcodec.formats.logs.shared.usage import Counts, spread
from chatcodec.formats.shared.nodes import Node

_KEYS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens", "reasoningTokens")


class Totals:
    def __init__(self) -> None:
        # The replies since the last shutdown, each with whether it is the main agent's.
        self.replies: list[tuple[Json, bool]] = []
        # By model, what the last shutdown said: the counts, and the number of requests.
        self._earlier: dict[str, tuple[Counts, int]] = {}

    def shut_down(self, data: Node) -> list[Json]:
        """Returns a message with only usage for each model that logged no reply."""
        metrics, unlogged = data.child("modelMetrics"), []
        for model in metrics.value:
            own = [it for it in self.replies if it[0]["model"] == model]
            own = own or [it for it in self.replies if it[0]["model"] not in metrics.value]
            total = self._added(model, metrics.child(model), [reply for reply, _ in own])
            if not any(total):
                continue
            if not own:
                unlogged.append({"role": "assistant", "model": model, "usage": total.stored()})
                continue
            # A subagent's replies keep their own output, and the rest goes to the main agent's.
            takers = [reply for reply, is_main in own if is_main] or [reply for reply, _ in own]
            elsewhere = sum(output_of(reply) for reply, _ in own) - sum(map(output_of, takers))
            total = total._replace(output_tokens=max(total.output_tokens - elsewhere, 0))
            shares = spread(total, list(map(output_of, takers)))
            for reply, share in zip(takers, shares, strict=True):
                reply["usage"] = share.stored()
            for reply, _ in own:
                reply["model"] = model
        self.replies = []
        return unlogged

    def _added(self, model: str, metrics: Node, replies: list[Json]) -> Counts:
        """After a resume, some versions count from zero and others go on from the last totals."""
        total = Counts(*map(metrics.child("usage").count, _KEYS))
        requests = metrics.child("requests").count("count")
        before, requests_before = self._earlier.get(model, (Counts(), 0))
        self._earlier[model] = total, requests
        added = Counts(*(now - then for now, then in zip(total, before, strict=True)))
        goes_on = (
            min(added) >= 0
            and added.output_tokens >= sum(map(output_of, replies))
            and (not requests or requests - requests_before >= len(replies))
        )
        return added if goes_on else total


def output_of(reply: Json) -> int:
    return int((reply.get("usage") or {}).get("output_tokens", 0))
