"""Laying out the files that users keep for coding agents."""

import json

from tui_agent.domain.commands.slash import RunSlashCommand


def lay_out(folder, files):
    """A dict is written as JSON, and a text that starts with #! is made executable."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps(content, indent=1) if isinstance(content, dict) else content
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        if text[:2] == "#!":
            path.chmod(0o755)


def hooks(event, command, matcher="", **more):
    entry = {"type": "command", "command": command, **more}
    return {"hooks": {event: [{"matcher": matcher, "hooks": [entry]}]}}


async def slash(session, line):
    reply = await session.send(RunSlashCommand(line))
    await session.idle()
    return reply
