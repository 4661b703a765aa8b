"""A Pydantic AI agent that asks a question and makes a refund, through Parley's MCP endpoint."""

import argparse
import asyncio
import os

from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel


def parley_tools(url: str, session_id: str, turn_id: str, customer_id: str) -> MCPToolset:
    """Parley's tools for one run of the agent. `turn_id` must be the same after a restart."""
    headers = {"Parley-Session-Id": session_id, "Parley-Turn-Id": turn_id, "Parley-Customer-Id": customer_id}
    if key := os.environ.get("PARLEY_KEY"):
        headers["Authorization"] = f"Bearer {key}"
    seen: list[str] = []
    one_at_a_time = asyncio.Lock()

    async def call_and_wait(_ctx, call_tool, name, args):
        # Told which results this run has had, Parley recovers a call that the model rewords after a restart.
        async with one_at_a_time:
            result = await call_tool(name, args, metadata={"parley/seen": seen})
            seen.append(result["id"])
        # Waiting here, and not through the model, costs no tokens.
        recovered = result.get("recovered", False)
        while result["status"] == "pending" and "earlier" not in result:
            result = await call_tool("wait", {"id": result["id"]}, metadata={"parley/recovered": recovered})
        return result

    return MCPToolset(f"{url}/mcp?wait=5", headers=headers, process_tool_call=call_and_wait, max_retries=3)


def scripted_model(question: str) -> FunctionModel:
    """Stands in for a real model: it asks, refunds the order that was chosen, and reports the outcome."""

    def reply(messages, _info) -> ModelResponse:
        last = messages[-1].parts[-1]
        if last.part_kind != "tool-return":
            part = ToolCallPart("ask_user", {"question": question, "options": ["A-1001", "A-1002"]})
        elif last.content["status"] == "answered":
            answer = last.content["answers"][0]
            part = ToolCallPart("refund", {"order_id": answer["custom_text"] or answer["selected_labels"][0]})
        else:
            part = TextPart(last.content.get("message") or "No order was chosen, so nothing was refunded.")
        return ModelResponse(parts=[part])

    return FunctionModel(reply)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default="http://127.0.0.1:7470")
    parser.add_argument("--session", default="chat-1")
    parser.add_argument("--turn", default="message-1", help="a new name starts a new conversation turn")
    parser.add_argument("--model", help="a Pydantic AI model name (default: a script)")
    parser.add_argument("--question", default="Which order is it?", help="how the script words its question")
    options = parser.parse_args()

    tools = parley_tools(options.url, options.session, options.turn, customer_id="cus_1")
    agent = Agent(options.model or scripted_model(options.question), toolsets=[tools])
    print(f"Answer and confirm at {options.url}", flush=True)
    result = await agent.run("One of my orders, A-1001 or A-1002, arrived broken. Ask me which, and refund it.")
    print(result.output)


if __name__ == "__main__":
    asyncio.run(main())
