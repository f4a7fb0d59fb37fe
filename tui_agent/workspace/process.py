"""Running a shell command in a process group of its own."""

import asyncio
import codecs
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tui_agent.config.credentials import child_environment
from tui_agent.domain.text import clip

OUTPUT_LIMIT = 30_000
_NO_PROMPTS = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_EDITOR": "false",
    "GIT_TERMINAL_PROMPT": "0",
}


@dataclass(frozen=True)
class Finished:
    """`status` is None when the time ran out."""

    status: int | None
    output: str


async def run_shell(
    command: str, cwd: Path, timeout: float, on_output: Callable[[str], None]
) -> Finished:
    process = await asyncio.create_subprocess_exec(
        "bash",
        "-c",
        command,
        cwd=cwd,
        env=child_environment() | _NO_PROMPTS,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        start_new_session=True,
    )
    assert process.stdout
    decoder, output, status = codecs.getincrementaldecoder("utf-8")("replace"), "", None
    try:
        async with asyncio.timeout(timeout):
            while chunk := await process.stdout.read(65536):
                on_output(text := decoder.decode(chunk))
                output = clip(output + text, OUTPUT_LIMIT)
            status = await process.wait()
    except TimeoutError:
        pass
    finally:
        if status is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
    return Finished(status, output)
