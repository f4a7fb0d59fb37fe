"""Serving one editor on standard input and output."""

import os
import stat

from acp.stdio import stdio_streams

from tui_agent.acp.agent import EditorAgent, RuntimeFactory
from tui_agent.acp.transport import MAX_LINE_BYTES
from tui_agent.domain.errors import ConfigError


async def serve_stdio(new_runtime: RuntimeFactory) -> None:
    """Returns once the editor has closed its end, and every session is closed."""
    kinds = {stat.S_IFMT(os.fstat(descriptor).st_mode) for descriptor in (0, 1)}
    if not kinds <= {stat.S_IFIFO, stat.S_IFSOCK}:
        raise ConfigError(
            "`tui-agent acp` is for an editor to start, and needs pipes as its input and output. "
            "To work in this terminal, run `tui-agent`."
        )
    reader, writer = await stdio_streams(MAX_LINE_BYTES)
    # The streams hold copies of the descriptors, so a plugin's `print` cannot spoil a message.
    os.dup2(2, 1)
    with open(os.devnull) as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)
    await EditorAgent(new_runtime).serve(reader, writer)
