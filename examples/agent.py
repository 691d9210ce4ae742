"""A small agent: tools, streaming, a fallback, and a conversation that is kept on disk.

It talks to any server that speaks OpenAI's Chat Completions:

    python examples/agent.py --base-url http://127.0.0.1:8080/v1 --model my-model "Oslo's weather?"

To try it with no server and no key of your own:

    scripts/live-server run python examples/agent.py "Call get_weather for Paris."
"""

import argparse
import asyncio
import os
from pathlib import Path

from openai import AsyncOpenAI

import chatcodec as cc
from chatcodec.processor import (
    BaseInvokerError,
    Event,
    EventEmitter,
    FallbackLMRequestProcessor,
    LMRequestProcessor,
    OpenAIChatInvoker,
    PromptBuilder,
)

PROMPT = PromptBuilder(user_template="{question}")
CELSIUS = {"oslo": 4, "paris": 12, "rome": 21}


def get_weather(city: str) -> dict[str, int]:
    """The temperature in a city, from a made-up table.

    Args:
        city: The city's name, in English.
    """
    if city.lower() not in CELSIUS:
        raise LookupError(f"no weather for {city}; try one of {', '.join(CELSIUS)}")
    return {"celsius": CELSIUS[city.lower()]}


def show(event: Event) -> None:
    match event:
        case Event("text", text):
            print(text, end="", flush=True)
        case Event("tool_call", call):
            print(f"-> {call.name}({call.arguments})")
        case Event("tool_result", result):
            print(f"<- {result.text}")
        case Event("fallback", error):
            print(f"\n[starting again on another model, after {error}]")


async def main(arguments: argparse.Namespace) -> None:
    path = arguments.history
    history = cc.load(path) if path and path.exists() else cc.MessageList()
    # A local server wants no key, but the SDK does.
    key = os.environ.get("AGENT_API_KEY", "not-needed")
    async with AsyncOpenAI(base_url=arguments.base_url, api_key=key) as client:
        primary, *spares = [
            OpenAIChatInvoker(model, client=client, tools=[get_weather])
            for model in (arguments.model, *arguments.fallback)
        ]
        fallbacks = [LMRequestProcessor(PROMPT, spare) for spare in spares]
        agent = FallbackLMRequestProcessor(PROMPT, primary, fallback_lmrp=fallbacks)
        output = await agent.process(
            question=arguments.question,
            # An earlier run may have stopped with calls unanswered.
            history=history.repair(),
            hyperparameters={"temperature": 0, "max_tokens": 200},
            event_emitter=EventEmitter(show),
        )
    print(f"\n[{output.usage.total_tokens} tokens, {len(output.messages)} new messages]")
    if path:
        cc.save(path, history + output.messages)


def read_arguments() -> argparse.Namespace:
    live = os.environ.get("CHATCODEC_LIVE_URL")
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("question")
    parser.add_argument(
        "--base-url",
        default=live and f"{live}/v1",
        required=not live,
        help="the server; a key, if it needs one, goes in $AGENT_API_KEY",
    )
    parser.add_argument("--model", default="smollm2")
    parser.add_argument("--fallback", action="append", default=[], metavar="MODEL")
    parser.add_argument("--history", type=Path, help="a file to continue from and save to")
    return parser.parse_args()


if __name__ == "__main__":
    try:
        asyncio.run(main(read_arguments()))
    except BaseInvokerError as error:
        raise SystemExit(f"{type(error).__name__}: {error}") from None
