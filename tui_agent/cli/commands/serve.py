"""Host this project: the HTTP API and page, the schedules and the modules."""

import asyncio
from collections.abc import Sequence

from tui_agent.cli.arguments import Parser, add_runtime_flags, options_from
from tui_agent.cli.terminal import warn
from tui_agent.runtime.options import Options


def main(argv: Sequence[str]) -> int:
    parser = Parser(prog="tui-agent serve", description=__doc__)
    add_runtime_flags(parser)
    arguments = parser.parse_args(argv)
    from tui_agent.cli.headless import run_until_signal

    return 128 + (run_until_signal(_serve(options_from(arguments))) or 0)


async def _serve(options: Options) -> None:
    from tui_agent.cli.serving import serving
    from tui_agent.runtime.runtime import Runtime

    async with Runtime(options) as runtime, serving(runtime, warn):
        await asyncio.Future()
