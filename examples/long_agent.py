"""An agent that runs for 500 turns in a window of 4,000 tokens, summarizing what no longer fits.

The model is scripted, so this needs no key. It prints the share of each request's bytes that repeat
the request before, which is what a provider's prompt cache can reuse.
"""

import random
from os.path import commonprefix

import chatcodec as cc

TURNS, WINDOW = 500, 4000
SCHEMA = {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]}
TOOLS = [cc.ToolSpec("track", "The events in an order's journey.", SCHEMA)]
chance = random.Random(1)


def track(order: int) -> str:
    # Now and then a result is far larger than the whole window.
    events = 2000 if order % 100 == 50 else chance.randint(1, 4)
    return "\n".join(f"order {order} was scanned at depot {stop}" for stop in range(events))


def model(window: cc.MessageList, order: int) -> cc.Message:
    if window[-1].is_tool:
        return cc.AssistantMessage(f"Order {order} is on its way.")
    return cc.Message.with_tools([cc.ToolCall(f"call_{order}", "track", {"order": order})])


def summarize(old: cc.MessageList) -> str:
    """A real agent asks a model. `old` opens with the last summary, so nothing is forgotten."""
    counted = sum(int(message.text.split()[-1]) for message in old if message.is_compaction)
    return f"Orders tracked so far: {counted + sum(message.is_tool for message in old)}"


def main() -> None:
    history = cc.MessageList([cc.SystemMessage("You track orders. Be brief.")])
    before, sent, repeated, largest = b"", 0, 0, 0
    for order in range(TURNS):
        history.append(cc.UserMessage(f"Where is order {order}?"))
        while True:
            if old := history.overflow(WINDOW, tools=TOOLS):
                history.append(cc.Message.summary(summarize(old), through=old.last))
            window = history.fit(WINDOW, tools=TOOLS)
            body = cc.request(window, "anthropic", model="m", max_tokens=1024, tools=TOOLS)

            largest = max(largest, cc.count_tokens([*window, *TOOLS]))
            sent, repeated = sent + len(body), repeated + len(commonprefix([before, body]))  # noqa: RUF071
            before = body

            history.append(reply := model(window, order))
            if not reply.tool_calls:
                break
            history.append(cc.ToolMessage([run() for run in reply.functions([track])]))

    summaries = [message for message in history if message.is_compaction]
    print(f"{len(history)} messages, of which {len(summaries)} are summaries")
    print(f"the last summary: {summaries[-1].text}")
    print(f"the largest request: {largest} of {WINDOW} tokens")
    print(f"bytes that repeat the request before: {repeated / sent:.0%}")


if __name__ == "__main__":
    main()
