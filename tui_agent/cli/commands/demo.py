"""Try the whole workflow on a scratch repository, with a scripted model and no key."""

from collections.abc import Sequence
from dataclasses import replace  # noqa: TID251

from tui_agent.cli.arguments import Parser
from tui_agent.cli.demo.scratch_project import demo_project
from tui_agent.cli.demo.story import STORY


def main(argv: Sequence[str]) -> int:
    parser = Parser(prog="tui-agent demo", description=__doc__)
    parser.add_argument("-p", "--print", action="store_true", help="play the user's part too")
    parser.add_argument("--sandbox", choices=["auto", "on", "off"], default="")
    arguments = parser.parse_args(argv)
    with demo_project(pace=0 if arguments.print else 1) as scratch_options:
        options = replace(scratch_options, sandbox=arguments.sandbox)
        if arguments.print:
            from tui_agent.cli.demo.playthrough import play_through

            return play_through(options)
        from tui_agent.cli.interactive import run_interface
        from tui_agent.ui.launch import Launch

        return run_interface(Launch(options, prompt=STORY.goal, banner="demo · scripted model"))
