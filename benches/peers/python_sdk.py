"""The least that a Python MCP server can be: no site, no authentication, and one constant tool."""

import re
from functools import partial

from load import Read
from product import Process, Product, python_package_version
from wire import HOST, Mcp

PORT = 8000
# Stateless JSON is its quickest mode.
SERVER = f"""
from mcp.server import MCPServer
server = MCPServer("empty", log_level="WARNING")
@server.tool()
async def read() -> float:
    return 20.0
server.run("streamable-http", host="{HOST}", port={PORT}, stateless_http=True, json_response=True)
"""

connect = partial(Mcp, PORT, "/mcp", {})


class PythonSdk(Product):
    name = "Empty Python MCP server"

    def version(self) -> str:
        return python_package_version(self.installed, "mcp")

    def set_up(self) -> None:
        (self.folder / "server.py").write_text(SERVER)

    def start(self) -> Process:
        return Process([self.installed / "bin/python", "server.py"], self.folder)

    def answers(self) -> object:
        return connect()

    def read(self) -> Read:
        return Read(connect, "read", {}, re.compile(rb'"result":20\.0'))
