"""A Pydantic AI agent that works in the current folder, with the official filesystem server behind Parley's gateway."""

import argparse
import asyncio
import os
from pathlib import Path

from fastmcp.client.transports import StdioTransport
from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

ROOT = Path(__file__).resolve().parents[2]
PARLEY = str(ROOT / "dist/cli/main.js")
FILES = ["node", str(ROOT / "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"), "."]


def guarded(server: list[str], url: str, session: str) -> MCPToolset:
    """The server's own tools. Reads pass through, and a write waits for a confirmation."""
    gateway = [PARLEY, "gateway", "--name", "files", "--url", url, "--session", session, "--customer", "me"]
    transport = StdioTransport("node", [*gateway, "--", *server], env={"PARLEY_KEY": os.environ.get("PARLEY_KEY", "")})
    # Pydantic AI counts each "pending" as a failed call, and the gateway says it every 45 s.
    return MCPToolset(transport, max_retries=100, init_timeout=60)


def script(messages, _info) -> ModelResponse:
    """Stands in for a real model: it reads the list, writes a note, and repeats a call for as long as it is pending."""
    last = messages[-1].parts[-1]
    if last.part_kind == "user-prompt":
        part = ToolCallPart("read_text_file", {"path": "todo.txt"})
    elif last.part_kind == "retry-prompt" and '"status":"pending"' in last.content:
        part = ToolCallPart(last.tool_name, messages[-2].parts[-1].args)
    elif last.part_kind == "tool-return" and last.tool_name == "read_text_file":
        part = ToolCallPart("write_file", {"path": "done.txt", "content": f"Bought: {last.content['content']}"})
    else:
        part = TextPart(str(last.content))
    return ModelResponse(parts=[part])


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default="http://127.0.0.1:7470")
    parser.add_argument("--session", default="shopping")
    parser.add_argument("--model", help="a Pydantic AI model name (default: a script)")
    options = parser.parse_args()

    agent = Agent(options.model or FunctionModel(script), toolsets=[guarded(FILES, options.url, options.session)])
    print(f"Confirm at {options.url}", flush=True)
    print((await agent.run("I bought everything in todo.txt. Note that in done.txt.")).output)


if __name__ == "__main__":
    asyncio.run(main())
