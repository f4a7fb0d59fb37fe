"""Play the demo by keys, and save the README's pictures: python -m docs.generate.screenshot"""

import asyncio
import re
from pathlib import Path

from tests.support.plans import reaches
from tests.support.ui import running
from tui_agent.cli.demo.scratch_project import demo_project
from tui_agent.cli.demo.story import STORY

DOCS = Path(__file__).parents[1]
SIZE, SHORT = (140, 36), (140, 23)


def save(ui, name):
    """Without the web font, which a README may not load and which would name another host."""
    svg = re.sub(r"\s*@font-face \{.*?\}", "", ui.app.export_screenshot(), flags=re.DOTALL)
    svg = svg.replace("Fira Code,", "Menlo, Consolas, 'DejaVu Sans Mono',")
    svg = svg.replace("<text ", '<text xml:space="preserve" ')
    (DOCS / name).write_text(svg, encoding="utf-8")


async def play(options):
    banner = "demo · scripted model"
    async with running(SIZE, prompt=STORY.goal, banner=banner, **vars(options)) as ui:
        await ui.sees("allow once")
        await ui.press("y")
        for task in ui.session.state.plan.tasks:
            await reaches(ui.session, task.id, "reported")
        await ui.idle()
        await ui.sees("Review (3)")
        await ui.loses("report done")
        save(ui, "screenshot.svg")

        await ui.press("f4")
        await ui.sees("hunk 1 of")
        await ui.press("n")
        await ui.sees("spend/totals.py")
        await ui.press("n")
        await ui.sees("spend/export.py")
        await ui.press(*"j" * 12, "c")
        await ui.submit(
            "A note may have a comma in it. Use the csv module, and bring my test back."
        )
        await ui.resize(*SHORT)
        await ui.idle()
        save(ui, "screenshot-review.svg")

        await ui.press("alt+g")
        await ui.type("cents")
        await ui.sees("lines in")
        await ui.press(*["down"] * 5)
        await ui.sees("class Expense")
        await ui.settle()
        save(ui, "screenshot-search.svg")


if __name__ == "__main__":
    with demo_project(pace=0) as scratch_options:
        asyncio.run(play(scratch_options))
