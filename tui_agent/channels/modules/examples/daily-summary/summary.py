#!/usr/bin/env python3
"""A timer: it asks for a summary of the day, which goes to the chat that spoke last."""

import json
import sys

REQUEST = (
    "Summarise the last 24 hours in this project in a few lines: what we talked about, "
    "what was committed, and what is still open. If nothing happened, call turn_end."
)

initialize = json.loads(sys.stdin.readline())
event = {"type": "event.v1", "kind": "summary.due", "text": REQUEST}
print(json.dumps({"jsonrpc": "2.0", "id": initialize["id"], "result": {}}))
print(json.dumps({"jsonrpc": "2.0", "method": "event", "params": event}))
