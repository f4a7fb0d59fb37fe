"""The server's side of the three protocols: reading a request, and streaming a reply."""

import json

from tests.support.script import Entry

SIGNATURE = "signed-by-the-loopback-model"


def _text(content):
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content or () if "text" in part)


def _halves(text):
    return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


def server_sent_event(frame):
    name = f"event: {frame['type']}\n" if "type" in frame else ""
    return f"{name}data: {frame if isinstance(frame, str) else json.dumps(frame)}\n\n"


def read_messages(body):
    history = []
    for message in body["messages"]:
        blocks = message["content"]
        if isinstance(blocks, str):
            blocks = [{"type": "text", "text": blocks}]
        if not blocks or any(b["type"] == "text" and not b["text"].strip() for b in blocks):
            raise ValueError("a message is empty")
        if any(b["type"] == "thinking" and b["signature"] != SIGNATURE for b in blocks):
            raise ValueError("a thinking block has an invalid signature")
        if message["role"] == "assistant":
            ids = tuple(block["id"] for block in blocks if block["type"] == "tool_use")
            history.append(Entry("assistant", _text(blocks), ids))
        else:
            history += [
                Entry("tool", _text(block["content"]), (block["tool_use_id"],))
                if block["type"] == "tool_result"
                else Entry("user", block.get("text", ""))
                for block in blocks
            ]
    return _text(body["system"]), history, [tool["name"] for tool in body.get("tools", ())]


def stream_messages(say, prompt_tokens):
    usage = {"input_tokens": prompt_tokens - say.cached_tokens}
    usage["cache_read_input_tokens"] = say.cached_tokens
    yield {"type": "message_start", "message": {"usage": usage}}
    blocks = []
    if say.thinking:
        deltas = [{"type": "thinking_delta", "thinking": say.thinking}]
        deltas.append({"type": "signature_delta", "signature": SIGNATURE})
        blocks.append(({"type": "thinking", "thinking": ""}, deltas))
    if say.text:
        deltas = [{"type": "text_delta", "text": half} for half in _halves(say.text)]
        blocks.append(({"type": "text", "text": ""}, deltas))
    for call in say.calls:
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in _halves(call.raw)]
        blocks.append(({"type": "tool_use", "id": call.id, "name": call.name, "input": {}}, deltas))
    for index, (start, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    reason = "max_tokens" if say.truncated else "tool_use" if say.calls else "end_turn"
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": reason},
        "usage": {"output_tokens": 10},
    }
    yield {"type": "message_stop"}


def read_chat(body):
    system, *messages = body["messages"]
    history = [
        Entry("tool", message["content"], (message["tool_call_id"],))
        if message["role"] == "tool"
        else Entry(
            message["role"],
            _text(message["content"]),
            tuple(call["id"] for call in message.get("tool_calls", ())),
        )
        for message in messages
    ]
    tools = [
        t["function"]["name"] if t["type"] == "function" else t["type"]
        for t in body.get("tools", ())
    ]
    return system["content"], history, tools


def stream_chat(say, prompt_tokens):
    deltas = [{"role": "assistant", "content": None}]
    deltas += [{"reasoning_content": half} for half in _halves(say.thinking)]
    deltas += [{"content": half} for half in _halves(say.text)]
    for index, call in enumerate(say.calls):
        pieces = [{"id": call.id, "function": {"name": call.name}}]
        pieces += [{"function": {"arguments": half}} for half in _halves(call.raw)]
        deltas += [{"tool_calls": [{"index": index} | piece]} for piece in pieces]
    yield from ({"choices": [{"delta": delta}]} for delta in deltas)
    reason = "length" if say.truncated else "tool_calls" if say.calls else "stop"
    yield {"choices": [{"delta": {}, "finish_reason": reason}]}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 10}
    usage["prompt_tokens_details"] = {"cached_tokens": say.cached_tokens}
    yield {"choices": [], "usage": usage}
    yield "[DONE]"


def read_responses(body):
    history = []
    for item in body["input"]:
        match item.get("type", "message"):
            case "message":
                history.append(Entry(item["role"], _text(item["content"])))
            case "function_call":
                if history[-1].role != "assistant":
                    history.append(Entry("assistant"))
                history[-1].call_ids += (item["call_id"],)
            case "function_call_output":
                history.append(Entry("tool", _text(item["output"]), (item["call_id"],)))
            case "reasoning" if item["encrypted_content"] != SIGNATURE:
                raise ValueError("a reasoning item cannot be verified")
    tools = [tool.get("name", tool["type"]) for tool in body.get("tools", ())]
    return body.get("instructions", ""), history, tools


def stream_responses(say, prompt_tokens):
    yield {"type": "response.created", "response": {}}
    items = []
    if say.thinking:
        yield {"type": "response.reasoning_summary_text.delta", "delta": say.thinking}
        summary = [{"type": "summary_text", "text": say.thinking}]
        items.append({"type": "reasoning", "summary": summary, "encrypted_content": SIGNATURE})
    if say.text:
        yield from ({"type": "response.output_text.delta", "delta": h} for h in _halves(say.text))
        items.append({"type": "message", "content": [{"type": "output_text", "text": say.text}]})
    items += [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.raw}
        for call in say.calls
    ]
    yield from ({"type": "response.output_item.done", "item": item} for item in items)
    usage = {"input_tokens": prompt_tokens, "output_tokens": 10}
    usage["input_tokens_details"] = {"cached_tokens": say.cached_tokens}
    cut = {"incomplete_details": {"reason": "max_output_tokens"}} if say.truncated else {}
    ending = "response.incomplete" if cut else "response.completed"
    yield {"type": ending, "response": {"output": items, "usage": usage} | cut}


PROTOCOLS = {
    "/v1/messages": ("anthropic", read_messages, stream_messages),
    "/v1/chat/completions": ("openai-chat", read_chat, stream_chat),
    "/v1/responses": ("openai", read_responses, stream_responses),
}
