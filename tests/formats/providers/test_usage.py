"""Token counts that the servers spell in their own ways."""

import chatcodec as cc


def anthropic_reply(usage, block=None):
    content = [block or {"type": "text", "text": "Done."}]
    reply = {"type": "message", "id": "msg_1", "role": "assistant", "model": "claude-sonnet-4-5"}
    return reply | {"content": content, "stop_reason": "end_turn", "usage": usage}


def test_a_compaction_iteration_is_counted():
    """The top-level counts leave compaction out, though it is billed:
    https://github.com/pydantic/pydantic-ai/issues/5065
    """
    iterations = [
        {"type": "compaction", "input_tokens": 150_000, "output_tokens": 3000},
        {"type": "message", "input_tokens": 20_000, "output_tokens": 500},
    ]
    usage = cc.parse(
        anthropic_reply({"input_tokens": 20_000, "output_tokens": 500, "iterations": iterations})
    ).usage
    assert (usage.input_tokens, usage.output_tokens) == (170_000, 3500)


def test_a_gateways_cache_writes_are_counted():
    """LiteLLM spells them as Anthropic does, within `prompt_tokens`:
    https://github.com/langchain-ai/langchainjs/pull/11194
    """
    usage = {
        "prompt_tokens": 5020,
        "completion_tokens": 10,
        "prompt_tokens_details": {"cached_tokens": 0, "cache_creation_tokens": 5000},
        "cache_creation_input_tokens": 5000,
        "cache_read_input_tokens": 0,
    }
    read = cc.parse(
        {"choices": [{"message": {"role": "assistant", "content": "Done."}}], "usage": usage}
    ).usage
    assert (read.input_tokens, read.cache_write_tokens) == (5020, 5000)


def test_a_later_zero_does_not_erase_the_input_count():
    """Some servers put `input_tokens: 0` in `message_delta`:
    https://github.com/nyroway/nyro/pull/140
    """
    start = anthropic_reply({"input_tokens": 900, "output_tokens": 1}) | {"stop_reason": None}
    usage = {"input_tokens": 0, "output_tokens": 40}
    accumulator = cc.Accumulator("anthropic")
    accumulator.feed({"type": "message_start", "message": start})
    accumulator.feed(
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage}
    )
    read = accumulator.message().usage
    assert (read.input_tokens, read.output_tokens) == (900, 40)


def test_a_reply_that_is_logged_block_by_block_is_counted_once():
    """Entries with one reply id each repeat its usage:
    https://github.com/ccusage/ccusage/issues/389
    """
    blocks = [
        {"type": "text", "text": "Looking."},
        {"type": "tool_use", "id": "c1", "name": "find", "input": {}},
    ]
    entries = [
        anthropic_reply({"input_tokens": 900, "output_tokens": 40}, block) for block in blocks
    ]
    usage = cc.parse([{"role": "user", "content": "Find it."}, *entries], "anthropic").usage
    assert (usage.input_tokens, usage.output_tokens) == (900, 40)


def test_a_logged_replys_output_may_grow_from_entry_to_entry_around_its_results():
    def entry(output, call_id):
        call = {"type": "tool_use", "id": call_id, "name": "find", "input": {}}
        return anthropic_reply({"input_tokens": 900, "output_tokens": output}, call)

    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a"}]}
    log = [entry(3, "a"), result, entry(40, "b")]
    assert cc.parse(log).usage == cc.Usage(900, 40)
    assert cc.parse([*log, {"role": "user", "content": "Again."}, *log]).usage == cc.Usage(1800, 80)
