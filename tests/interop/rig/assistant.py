"""The official MCP client, for tests that are not asynchronous."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Literal

from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.oauth import BearerAuth
from mcp.client.session import ElicitationFnT
from mcp_types import TextContent, Tool

from .headgate import Headgate, Json
from .local import PATIENCE

VERSIONS = {"modern": "2026-07-28", "legacy": "2025-11-25"}


@dataclass(frozen=True)
class Door:
    transport: Literal["http", "stdio"]
    era: Literal["modern", "legacy"]

    def __str__(self) -> str:
        return f"{self.transport}-{self.era}"


DOORS = [Door("http", "modern"), Door("http", "legacy"), Door("stdio", "modern"), Door("stdio", "legacy")]


@dataclass(frozen=True)
class Assistant:
    client: Client
    portal: BlockingPortal

    def tools(self) -> list[Tool]:
        return self.portal.call(self.client.list_tools).tools

    def call(self, tool: str, arguments: Json) -> Json:
        """The reply's object, which its text and `isError` must agree with."""
        result = self.portal.call(self.client.call_tool, tool, arguments)
        reply: Json = result.structured_content
        [text] = result.content
        assert isinstance(text, TextContent) and json.loads(text.text) == reply
        assert result.is_error == (reply["call_state"] in ("refused", "failed"))
        return reply

    def ask(self, tool: str, arguments: Json) -> str:
        """The id of a request that must now wait for a person."""
        reply = self.call(tool, arguments)
        assert (reply["call_state"], reply.get("performed")) == ("pending_approval", False), reply
        return str(reply["confirmation_id"])


@contextmanager
def connect(
    headgate: Headgate, key: str, door: Door, user: ElicitationFnT | None = None
) -> Iterator[Assistant]:
    """`user` answers the client's prompts."""
    # "auto" falls back to the legacy era in silence, hence the check of the version.
    mode = "auto" if door.era == "modern" else "legacy"
    new_client = partial(Client, mode=mode, read_timeout_seconds=PATIENCE, elicitation_callback=user)
    if door.transport == "http":
        client = new_client(f"{headgate.url}/mcp", auth=BearerAuth(key))
    else:
        environment = headgate.environment | {"HEADGATE_MCP_API_KEY": key}
        client = new_client(StdioServerParameters(command=headgate.binary, args=["mcp"], env=environment))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        assert client.protocol_version == VERSIONS[door.era]
        yield Assistant(client, portal)
