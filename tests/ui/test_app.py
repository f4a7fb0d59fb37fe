import asyncio
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.support.repository import git
from tests.support.script import Say
from tests.support.ui import NARROW, Ui, WatchedApp, running
from tui_agent.domain.errors import ConfigError
from tui_agent.runtime import workspace
from tui_agent.session.options import Options
from tui_agent.ui.actions import ACTIONS, PANES, action
from tui_agent.ui.controller import PickerRow
from tui_agent.ui.launch import Launch


async def test_keys_lead_through_the_panes_at_both_widths(repo, model):
    async with running(banner="demo") as ui:
        await ui.sees("Ask anything", "demo · default", "main", *map(str.title, PANES))
        visited = []
        for _ in range(6):
            await ui.press("tab")
            visited.append(ui.place)
        assert visited == [*PANES, "prompt"]

        await ui.press("f4")
        assert ui.controller.main_screen.slots["review"].region.width == 160
        await ui.resize(*NARROW)
        for key, name in zip("1345", ("plan", "review", "inbox", "blackboard"), strict=True):
            await ui.press(key)
            assert ui.controller.main_screen.slots[name].region.width == 80
            assert "Plan │ Transcript │ Review │ Inbox │ Blackboard" in ui.text
        await ui.pilot.click(offset=(4, 0))
        assert ui.place == "plan"

        await ui.type("2typed at once")
        assert ui.draft == "typed at once"


async def test_modes_change_by_key_and_by_command(repo, model):
    async with running(NARROW) as ui:
        await ui.press("shift+tab", "shift+tab")
        await ui.sees(" plan · ")
        await ui.submit("/mode")
        await ui.sees("bypass")
        await ui.submit("byp")
        await ui.sees("The permission mode is bypass.", " bypass · ")


async def test_escape_interrupts_and_returns_what_was_queued(repo, model):
    held = Say("Thinking aloud", hold_after=2)
    model.reply(held)
    async with running(NARROW, prompt="Begin") as ui:
        await ui.sees("esc interrupt")
        await ui.until(lambda: model.requests)
        await ui.submit("And this")
        await ui.until(lambda: ui.session.state.root.queue)
        await ui.press("escape")
        await ui.idle()
        held.release.set()
        assert ui.session.state.root.outcome == "interrupted"
        assert ui.draft == "And this"

        await ui.press("ctrl+c")
        await ui.sees("again to quit")
        assert ui.draft == ""
        await ui.press("ctrl+c")
        assert ui.app.return_code == 0


async def test_a_failure_is_named_and_keeps_what_was_typed(repo, model, configure, caplog):
    configure("colour = 'red'")
    async with running(model="nowhere/model") as ui:
        await ui.sees("unknown setting")
        await ui.submit("Keep [/this]")
        await ui.sees("There is no provider 'nowhere'")
        assert ui.draft == "Keep [/this]"

        await ui.press("ctrl+u")
        await ui.submit("/modle")
        await ui.sees("Did you mean /mode")
        assert ui.draft == "/modle"

        action("app.broken", "Fail", "f9")(lambda controller: {}["[/x]\x1b[2J"])
        await ui.press("f9")
        del ACTIONS["app.broken"]
        await ui.sees("That failed unexpectedly: KeyError('[/x]")
        caplog.clear()


async def test_a_runtime_that_cannot_open_ends_the_interface_with_the_cause(repo, configure):
    configure("model = ")
    with pytest.raises(ConfigError, match="not valid TOML"):
        async with running():
            pass


async def test_typing_shows_before_the_runtime_is_open_and_enter_waits_for_it(
    repo, model, monkeypatch
):
    imported = threading.Event()
    monkeypatch.setattr("tui_agent.ui.startup._import_the_rest", imported.wait)
    app = WatchedApp(Launch(Options(attended=True)))
    async with app.run_test(size=NARROW) as pilot:
        ui = Ui(app, pilot)
        try:
            await ui.submit("First")
            await ui.type("Second")
            assert "› First" in ui.text
        finally:
            imported.set()
        await app.controller.ready.wait()
        await ui.idle()
        assert (model.requests[0].texts("user")[-1], ui.draft) == ("First", "Second")


def test_the_first_frame_needs_neither_the_runtime_nor_the_panes():
    program = "import sys, tui_agent.cli.interactive, tui_agent.ui.app; print(*sys.modules)"
    checkout = Path(__file__).parents[2]
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=checkout, text=True)
    late = {"tui_agent.runtime.runtime", "tui_agent.ui.panes", "aiosqlite", "anthropic", "openai"}
    assert not late & set(loaded.split())


async def test_a_long_picker_starts_on_its_current_row(repo, model):
    rows = [PickerRow(number, f"file-{number}") for number in range(500)]
    async with running(NARROW) as ui:
        picked = asyncio.create_task(ui.controller.pick("Files", rows, 450))
        await ui.sees("file-450")
        await ui.press("up", "enter")
        assert await picked == 449


async def test_the_branch_is_read_again_after_an_unexpected_error(repo, model, monkeypatch, caplog):
    async def fail(runtime):
        raise OSError("Too many open files")

    async with running(NARROW) as ui:
        await ui.idle()
        with monkeypatch.context() as patch:
            patch.setattr(workspace, "branch_label", fail)
            ui.controller.branch.refresh()
            await ui.sees("Too many open files")
        git(repo, "switch", "--quiet", "--create", "renamed")
        await ui.sees("· renamed")
    caplog.clear()
