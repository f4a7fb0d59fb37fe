#!/usr/bin/env python3
"""A daemon: each line written to `chat.sock` is a message, and every client gets the answers.

In this folder, run `nc -U chat.sock`. `/new` starts a session, and `/skip` stops a turn.
"""

import asyncio
import json
import os
import re
import sys
from typing import Any

clients: set[asyncio.StreamWriter] = set()
TOOLS = [{"name": "listeners", "description": "How many people are connected to the chat."}]
COMMANDS = {"/new": "sessions.new.v1", "/skip": "sessions.skip.v1"}


def send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def show(text: str) -> None:
    harmless = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)  # It goes to a terminal.
    for client in clients:
        client.write(f"{harmless}\n".encode(errors="replace"))


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    clients.add(writer)
    try:
        async for line in reader:
            text = line.decode(errors="replace").strip()
            if text in COMMANDS:
                send(id=text, method="sessions", params={"type": COMMANDS[text]})
            elif text:
                event = {"type": "event.v1", "kind": "message.received", "text": text}
                send(method="event", params=event)
    finally:
        clients.discard(writer)
        writer.close()


def hear_event(event: dict[str, Any]) -> None:
    if event["type"] == "message.send.v1":
        show(event["text"])
    elif event["type"] == "tool_call.v1":
        show(f"[{event['tool']}]")
    elif event["type"] == "event.dropped.v1":
        show(f"[not answered: {event.get('reason', 'dropped')}]")


def hear_answer(answer: dict[str, Any]) -> None:
    if "error" in answer:
        show(f"[{answer['error']['message']}]")
    elif answer["id"] == "/new":
        switch = {"type": "sessions.switch.v1", "id": answer["result"]["id"]}
        send(id="switch", method="sessions", params=switch)
    elif answer["id"] == "switch":
        show("[a new session]")


async def main() -> None:
    os.umask(0o077)  # Whoever can connect can instruct the agent.
    await asyncio.start_unix_server(serve, "chat.sock", limit=2**20)
    while line := await asyncio.to_thread(sys.stdin.buffer.readline):
        message = json.loads(line)
        method = message.get("method")
        results = {"initialize": {"tools": TOOLS}, "tool/listeners": len(clients), "shutdown": "ok"}
        if method is None:
            hear_answer(message)
        elif method == "event":
            hear_event(message["params"])
        elif method in results:
            send(id=message["id"], result=results[method])
        else:
            send(id=message["id"], error={"code": -32601, "message": "Method not found"})
        if method == "shutdown":
            return


asyncio.run(main())
