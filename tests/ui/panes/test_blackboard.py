from tests.support import scenes
from tests.support.ui import NARROW, running


async def test_reads_replies_composes_and_filters(repo, model):
    async with running(NARROW, permission_mode="bypass") as ui:
        await scenes.busy(ui, model)
        await ui.sees("Blackboard (1)")
        await ui.press("f6")
        await ui.loses("Blackboard (1)")

        await ui.press("c")
        await ui.submit("decision")
        await ui.sees("New post: decision")
        await ui.submit("@root keep tuples")
        await ui.sees("▌decision you → @root")
        await ui.until(lambda: any("has posted to you" in seen.news for seen in model.requests))

        await ui.press("k", "r")
        await ui.submit("Noted")
        await ui.sees("╰ info you → @writer")
        assert ui.text.index("decision you →") < ui.text.index("risk writer →")

        await ui.press("f")
        await ui.submit("kind:risk")
        await ui.sees("only “kind:risk”", "╰ info you")
        assert "decision you →" not in ui.text
