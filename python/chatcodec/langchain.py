"""A LangChain chat history, kept in a store as ordinary messages."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from chatcodec._extras import require
from chatcodec.codec.parse import parse
from chatcodec.codec.render import render
from chatcodec.formats.frameworks.langchain.dumpd import as_typed_dict
from chatcodec.history import MessageList
from chatcodec.message import Message
from chatcodec.store import AsyncStore, Store
from chatcodec.store.asynchronous import checked_store, run_awaited, run_blocking
from chatcodec.store.database import Steps

if not TYPE_CHECKING:
    require("langchain_core", "langchain")

from langchain_core.chat_history import BaseChatMessageHistory
from langchain_core.messages import BaseMessage, convert_to_messages, messages_from_dict

__all__ = ["ChatMessageHistory"]


class ChatMessageHistory(BaseChatMessageHistory):
    """The conversation `session_id`. Blocking and async methods work on either kind of store."""

    def __init__(self, session_id: str, store: Store | AsyncStore) -> None:
        super().__init__()
        self.session_id = session_id
        self.store = checked_store(store)

    @property
    def messages(self) -> list[BaseMessage]:
        """A new list, read from the store. Assigning one replaces the conversation."""
        return _theirs(run_blocking(self.store, self._loading()))

    @messages.setter
    def messages(self, messages: Sequence[BaseMessage]) -> None:
        run_blocking(self.store, self.store._operations.replace(self.session_id, _ours(messages)))

    async def aget_messages(self) -> list[BaseMessage]:
        return _theirs(await run_awaited(self.store, self._loading()))

    def add_messages(self, messages: Sequence[BaseMessage]) -> None:
        """Add all of them or none."""
        run_blocking(self.store, self._adding(messages))

    async def aadd_messages(self, messages: Sequence[BaseMessage]) -> None:
        await run_awaited(self.store, self._adding(messages))

    def clear(self) -> None:
        """Delete the conversation."""
        run_blocking(self.store, self.store._operations.delete(self.session_id))

    async def aclear(self) -> None:
        await run_awaited(self.store, self.store._operations.delete(self.session_id))

    def _loading(self) -> Steps[MessageList]:
        return self.store._operations.load(self.session_id, None, None)

    def _adding(self, messages: Sequence[BaseMessage]) -> Steps[None]:
        # Not `append`: a reply from LangChain's cache has the id of an earlier one.
        return self.store._operations.extend(self.session_id, _ours(messages))


def _ours(messages: Sequence[BaseMessage]) -> list[Message]:
    return list(parse(convert_to_messages(messages), "langchain"))


def _theirs(messages: MessageList) -> list[BaseMessage]:
    return messages_from_dict([as_typed_dict(item) for item in render(list(messages), "langchain")])
