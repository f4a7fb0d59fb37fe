import asyncio

import pytest
from textual.events import Key

from tests.support.reports import script_reports
from tests.support.repository import commit, write
from tests.support.script import Say
from tests.support.ui import NARROW, WIDE, running
from tui_agent.features.navigation import by_name
from tui_agent.ui.project.viewer import FileViewer

SHOP = {
    "shop/cart.py": "from shop.tax import rate\n\n\ndef total(price):\n    return price * rate()\n",
    "shop/tax.py": f"# The tax.{' It is due.' * 8} Now.\n\n\ndef rate():\n    return 2\n",
    "old.txt": "gone\n",
}


async def click(ui, text):
    [*_, (y, line)] = ((y, line) for y, line in enumerate(ui.text.split("\n")) if text in line)
    widget, region = ui.app.screen.get_widget_at(x := line.index(text), y)
    await ui.pilot.click(widget, offset=(x - region.x, y - region.y))


async def test_a_search_leads_to_a_definition_its_references_and_the_prompt(
    repo, model, monkeypatch
):
    monkeypatch.setattr(FileViewer, "sequence_seconds", 600)
    commit(repo, SHOP)
    async with running(NARROW) as ui:
        await ui.press("alt+g")
        await ui.type("rate(")
        await ui.sees("not a valid regular expression", "2 lines in 2 files", "def total(price)")
        await ui.press("down")
        await ui.sees("# The tax.", "Now.")  # The preview wraps at the screen's edge.
        await ui.type(") -- cart.py")
        await ui.sees("2 lines in 1 file")
        await ui.press("ctrl+r", "enter")
        await ui.sees("shop/cart.py · line 5 of 5")

        await ui.press("g", "d")
        await ui.sees("shop/tax.py · line 4 of 5")
        await ui.press("ctrl+o")
        await ui.sees("shop/cart.py · line 5 of 5")
        await ui.press("tab")
        await ui.sees("shop/tax.py · line 4 of 5")
        await ui.press("r")
        await ui.sees("3 references to rate")
        await ui.press("down", "enter")
        await ui.sees("shop/cart.py · line 1 of 5")
        await ui.press("escape", "escape", "backspace")
        await ui.sees("shop/cart.py · line 5 of 5")
        await ui.press("left", "d")
        await ui.sees("shop/cart.py · line 4 of 5")
        await ui.press(":")
        await ui.sees("Go to line")
        await ui.type(["2", "enter", "j"])  # The last key is for the viewer behind.
        await ui.sees("line 3 of 5")
        await ui.press("d")
        await ui.sees("This line has no name to follow.")
        await click(ui, "rate()")
        await click(ui, "rate()")
        await ui.sees("shop/tax.py · line 4 of 5")
        await ui.press("v", "j", "@")
        assert (ui.draft, ui.app.screen) == ("@shop/tax.py:4-5 ", ui.controller.main_screen)
        await ui.submit("Why?")
        await ui.idle()
        assert "return 2" in model.requests[0].user_text
        assert "The tax." not in model.requests[0].user_text


@pytest.fixture
def searches_may_end(monkeypatch):
    """Makes searches long: each finds what is in till.py, and the rest once it is given a turn."""
    turns, scan_lines = asyncio.Semaphore(0), by_name.scan_lines

    async def slowly(*arguments, heard, **options):
        found = await scan_lines(*arguments, **options)
        for line in found.items:
            if line.name == "shop/till.py":
                heard(line)
        await turns.acquire()
        return found

    monkeypatch.setattr(by_name, "scan_lines", slowly)
    return turns


TILL = {"shop/till.py": "class Till:\n    def close(self):\n        pass\n"}
DOOR = {"shop/door.py": "class Door:\n    def close(self):\n        pass\n"}


async def test_a_long_search_opens_its_first_definition_and_then_lists_any_others(
    repo, model, searches_may_end
):
    commit(repo, {**TILL, "day.py": "thing.close()\n"})
    async with running(WIDE) as ui:
        await ui.submit("/open day.py:1:7")
        await ui.sees("day.py · line 1 of 1")
        await ui.press("d")
        await ui.sees("shop/till.py · looking for another close…", "class Till")
        await ui.press("v")
        await ui.sees("end the range", "looking for another close…")
        await ui.press("v")
        await ui.press("escape")
        await ui.sees("day.py · line 1 of 1")

        await ui.press("d")
        await ui.sees("looking for another close…")
        searches_may_end.release()
        await ui.sees("shop/till.py · line 2 of 3")
        await ui.press("escape")
        await ui.sees("day.py · line 1 of 1")

        write(repo, DOOR)
        await ui.press("d")
        await ui.sees("looking for another close…")
        searches_may_end.release()
        await ui.sees("2 definitions of close", "shop/door.py")
        await ui.press("escape")
        await ui.sees("day.py · line 1 of 1")


async def test_a_long_search_from_a_diff_opens_its_first_definition(repo, model, searches_may_end):
    commit(repo, TILL | DOOR)
    script_reports(model, day={"day.py": "thing.close()\n"})
    async with running(WIDE, permission_mode="bypass") as ui:
        await ui.submit("Build it")
        await ui.idle()
        await ui.press("f4")
        await ui.sees("thing.close()")
        await ui.press("G", "f12")
        await ui.sees("Definition of")
        await ui.submit("close")
        await ui.sees("shop/till.py · line 2 of 3")
        searches_may_end.release()
        await ui.sees("2 definitions of close")


async def test_a_long_search_from_a_diff_is_announced_and_leaves_the_keys_to_the_user(
    repo, model, searches_may_end
):
    commit(repo, DOOR)
    write(repo, {"day.py": "close()\n"})
    async with running(WIDE) as ui:
        await ui.submit("/diff working")
        await ui.sees("close()")
        view = ui.app.controller.main_screen.panes["review"].view
        await ui.press("G", "f12")
        await ui.sees("Looking for close…")
        search = view.name_search
        await ui.press("escape")
        await asyncio.wait([search])
        assert search.cancelled() and view.in_front

        await ui.press("f12")
        await ui.sees("Looking for close…")
        await ui.press("c")
        searches_may_end.release()
        await view.name_search
        await ui.submit("Which one?")
        await ui.sees("Which one?", "Uncommitted changes")


async def test_the_tree_shows_what_git_says_and_keeps_a_bad_path(repo, model):
    commit(repo, SHOP)
    write(repo, {"shop/tax.py": "RATE = 3\n", "shop/logo.png": b"\x89PNG\0\0"})
    (repo / "old.txt").unlink()
    async with running((120, 16)) as ui:
        await ui.submit("/tree shop/none")
        await ui.sees("shop/none is not in the tree")
        assert ui.draft == "/tree shop/none"
        await ui.press("ctrl+u", "alt+t")
        await ui.sees("3 changed")
        await ui.press("enter")
        rows = [line.split("│")[1].strip("▌ ").split() for line in ui.text.split("\n")[1:7]]
        assert rows == [
            ["▾", "shop/", "•"],
            ["cart.py"],
            ["logo.png", "?"],
            ["tax.py", "M"],
            ["app.py"],
            ["old.txt", "D"],
        ]
        await ui.press("c", "j")
        await ui.sees("logo.png is not a text file.")
        assert "cart.py" not in ui.text
        await ui.press("j")
        await ui.sees("RATE = 3")
        await ui.press("/")
        await ui.type("e")
        await ui.sees(" in 2 files", "e -- /shop/")
        await ui.press("escape", "left", "@")
        assert ui.draft == "@shop/ "
        ui.app.post_message(Key("ctrl+t", None))
        await ui.type("tax")  # While the files are still being listed.
        await ui.sees("shop/tax.py")
        await ui.loses("shop/cart.py")
        assert ui.draft == "@shop/ "


async def test_a_diff_leads_into_the_workspace_of_its_child(repo, model):
    commit(repo, SHOP)
    cart = SHOP["shop/cart.py"].replace("rate", "fee")
    script_reports(model, fees={"shop/cart.py": cart, "shop/tax.py": "def fee():\n    return 7\n"})
    async with running(WIDE, permission_mode="bypass") as ui:
        await ui.submit("Build it")
        await ui.idle()
        await ui.press("f4")
        await ui.sees("price * fee()")
        await ui.press("G", "f12")
        await ui.sees("Definition of")
        await ui.submit("fee")
        await ui.sees("shop/tax.py · line 1 of 2 · in fees's workspace", "return 7")
        await ui.press("alt+t")
        await ui.sees("2 changed · in fees's workspace")
        await ui.press("alt+g")
        await ui.type("fee")
        await ui.sees("3 lines in 2 files")
        await ui.press("ctrl+c", "v", "k", "k", "@")
        await ui.submit("Is this right?")
        await ui.idle()
        assert "return price * fee()" in model.requests[-1].user_text


async def test_a_named_line_opens_by_key_and_by_mouse_and_an_output_is_whole(repo, model):
    deep = "shop/" + "very/long/" * 9 + "deep.py"
    commit(repo, SHOP | {deep: "a\nb\nc\n"})
    model.reply(Say(f"It is in `tax.py:4`, and in {deep}:2.\n\nNot in gone.py:3."))
    async with running(NARROW) as ui:
        await ui.submit("Where?")
        await ui.sees("gone.py:3")
        await ui.idle()
        await click(ui, "deep.py:2")
        await ui.sees("deep.py · line 2 of 3")
        await ui.press("escape")
        await click(ui, "gone.py:3")
        await ui.sees("gone.py does not exist")
        await ui.press("escape", "f3", "k", "o")
        await ui.sees("2 places", "# The tax.")
        await ui.press("enter")
        await ui.sees("shop/tax.py · line 4 of 5")
        await ui.press("q", "escape")

        await ui.submit("""!seq 9000; printf '  File "%s/cart.py", line 5\\n' shop; seq 9000""")
        await ui.sees("The whole output is in")
        await ui.idle()
        await ui.press("f3", "o")
        await ui.sees("shop/cart.py · line 5 of 5")
        await ui.press("escape", "Y")
        await ui.idle()
        numbers = "".join(f"{n}\n" for n in range(1, 9001))
        assert ui.app.clipboard == f'{numbers}  File "shop/cart.py", line 5\n{numbers}'
        await ui.press("O")
        await ui.sees("line 1 of 18,001")
        await ui.press("/")
        await ui.sees("Find")
        await ui.submit("cart")
        await ui.sees("line 9,001 of")
        await ui.press("enter")
        await ui.sees("shop/cart.py · line 5 of 5")
