"""Public mode's connections, against the official MCP server library over TLS."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations
from starlette.requests import Request
from starlette.responses import RedirectResponse

from rig.certificates import issue
from rig.headgate import Headgate
from rig.local import LOOPBACK, reserved_port, wait_for
from rig.public import Model, with_model

READ_ONLY = ToolAnnotations(read_only_hint=True)


@dataclass(frozen=True)
class Wiki:
    server: MCPServer
    origin: str
    #: The Authorization header of each request for /moved.
    credentials: list[str | None]


def look_up(word: str) -> str:
    return f"{word} is a crop"


def erase() -> str:
    return "erased"


@pytest.fixture
def wiki(folder: Path) -> Iterator[Wiki]:
    issue(folder, "authority")
    issue(folder, "wiki", "authority")
    server = MCPServer("wiki")
    server.add_tool(look_up, annotations=READ_ONLY)
    server.add_tool(look_up, name="unchosen", annotations=READ_ONLY)
    server.add_tool(erase)
    credentials: list[str | None] = []

    async def moved(request: Request) -> RedirectResponse:
        credentials.append(request.headers.get("Authorization"))
        return RedirectResponse("/mcp")

    server.custom_route("/moved", ["POST"])(moved)
    with reserved_port() as port:
        config = uvicorn.Config(
            server.streamable_http_app(),
            host=LOOPBACK,
            port=port,
            ssl_certfile=folder / "wiki.pem",
            ssl_keyfile=folder / "wiki.key",
        )
        web = uvicorn.Server(config)
        threading.Thread(target=web.run, daemon=True).start()
        wait_for("the MCP server", lambda: web.started)
        yield Wiki(server, f"https://{LOOPBACK}:{port}", credentials)
        web.should_exit = True


@pytest.fixture
def model(headgate: Headgate, wiki: Wiki, folder: Path) -> Iterator[Model]:
    headgate.environment |= {
        "SSL_CERT_FILE": str(folder / "authority.pem"),
        "HEADGATE_MCP_ALLOWED_HOSTS": LOOPBACK,
        "HEADGATE_MCP_SECRET_WIKI": "open-sesame",
        "HEADGATE_SANDBOX_SOCKET": str(folder / "none.sock"),
    }
    with with_model(headgate) as model:
        yield model


def offered(model: Model) -> list[str]:
    with model.question() as tools:
        return [tool for tool in tools if tool.startswith("mcp_")]


def test_an_allowed_tool_is_offered_for_as_long_as_the_server_calls_it_read_only(
    model: Model, wiki: Wiki
) -> None:
    headgate = model.headgate
    headgate.run("connection", "add", "Wiki", f"{wiki.origin}/mcp")
    assert "No test" in headgate.attempt("connection", "allow", "Wiki", "look_up").stderr
    assert "erase" in headgate.run("connection", "test", "wiki")
    assert "read-only" in headgate.attempt("connection", "allow", "Wiki", "erase").stderr
    assert "not marked public" in headgate.run("connection", "allow", "Wiki", "look_up")
    assert offered(model) == []
    headgate.run("connection", "allow", "Wiki", "--public")
    [name] = offered(model)
    with model.question():
        assert model.call(name, word="상추") == "상추 is a crop"
        headgate.run("connection", "allow", "Wiki", "--enabled=false")
        assert "withdrawn" in model.call(name, word="kale")
        headgate.run("connection", "allow", "Wiki", "--enabled")
        wiki.server.remove_tool("look_up")
        wiki.server.add_tool(look_up)
        assert "no longer marks" in model.call(name, word="kale")
    assert "none of its read-only tools" in headgate.run("connection", "test", "Wiki")
    assert offered(model) == []
    headgate.run("connection", "remove", "Wiki")
    assert headgate.json("connection", "list")["connections"] == []


def test_plain_http_other_hosts_redirects_and_credentials_are_refused(model: Model, wiki: Wiki) -> None:
    headgate = model.headgate
    for why, arguments in {
        "not https": [f"{wiki.origin}/mcp".replace("https", "http")],
        "HEADGATE_MCP_ALLOWED_HOSTS": [f"{wiki.origin}/mcp".replace(LOOPBACK, "localhost")],
        "a query": [f"{wiki.origin}/mcp?key=open-sesame"],
        "never the credential": [f"{wiki.origin}/mcp", "--secret", "open-sesame"],
    }.items():
        assert why in headgate.attempt("connection", "add", "Wiki", *arguments).stderr
    headgate.run("connection", "add", "Moved", f"{wiki.origin}/moved", "--secret", "HEADGATE_MCP_SECRET_WIKI")
    assert "redirects are not followed" in headgate.attempt("connection", "test", "Moved").stderr
    assert set(wiki.credentials) == {"Bearer open-sesame"}
    assert "cannot be public" in headgate.attempt("connection", "allow", "Moved", "--public").stderr
    assert "open-sesame" not in headgate.run("audit", "--json") + headgate.run("connection", "list", "--json")
