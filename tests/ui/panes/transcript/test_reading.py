import random
import re

from tests.support.history import exchange
from tests.support.script import Call, Fail, Say
from tests.support.transcript import shown, store
from tests.support.ui import NARROW, _key_event, running
from tui_agent.domain.agents import ROOT, AgentSpec
from tui_agent.domain.events.agent import AgentCreated, ReplyReceived, ToolFinished
from tui_agent.domain.messages import AssistantMessage, Thinking, ToolCall, ToolResult
from tui_agent.ui.panes.transcript import feed

LONG_COMMAND = "pytest " + " ".join(f"tests/test_{n}.py" for n in range(12))
ANSWER = f"Run **this**:\n\n```sh\n{LONG_COMMAND}\n```\n\nThat is all."
LISTING = "\n".join(f"row {n}" for n in range(1, 9))


def chatter(count):
    return [event for n in range(count) for event in exchange(f"Ask {n}.", f"Answer {n}.")]


def tool_use(name="grep", output=LISTING, **arguments):
    parts = (
        Thinking("First idea.\n\n" + "Then more. " * 9 + "Last."),
        ToolCall("c", name, arguments),
    )
    result = ToolResult("c", output, summary="8 lines")
    return [ReplyReceived(ROOT, AssistantMessage(parts)), ToolFinished(ROOT, result)]


def under_cursor(ui):
    return "\n".join(row for row in shown(ui).split("\n") if row.startswith("▌"))


async def test_blocks_fold_one_by_one_and_all_at_once(repo, model):
    await store([*tool_use(pattern="row"), *exchange("Thanks", ANSWER)])
    async with running((80, 40), resume="stored") as ui:
        await ui.sees("8 lines")
        assert "row 3" not in ui.text
        await ui.press("f3", *"kkkk", "enter")
        assert "row 3" in under_cursor(ui)
        assert "Last." not in ui.text

        await ui.press("space", "escape", "ctrl+o")
        await ui.sees("row 3", "Last.")
        await ui.press("ctrl+o")
        await ui.loses("row 3")


async def test_copying_gives_the_source_and_not_the_screen(repo, model):
    await store([*tool_use("bash", command=LONG_COMMAND), *exchange("Thanks", ANSWER)])
    async with running(NARROW, resume="stored") as ui:

        async def copied(*keys):
            await ui.press(*keys)
            await ui.idle()
            return ui.app.clipboard

        await ui.sees("That is all.")
        assert await copied("f3", "k", "y") == LONG_COMMAND
        assert await copied("Y") == ANSWER
        assert await copied("[", "y") == "Thanks"
        assert await copied("k", "y") == LONG_COMMAND
        assert await copied("Y") == LISTING

        view = ui.pane("transcript").children[0]
        row = shown(ui).split("\n").index(" That is all.")
        await ui.pilot.mouse_down(view, (6, row))
        await ui.pilot.hover(view, (11, row))
        await ui.pilot.mouse_up(view, (11, row))
        assert await copied() == "is all"


async def test_find_goes_back_through_folded_and_far_text(repo, model):
    await store([*exchange("Where is ROW 3?"), *chatter(20), *tool_use(pattern="r"), *chatter(20)])
    async with running(NARROW, resume="stored") as ui:
        await ui.press("f3")
        await ui.type("/row 3")
        await ui.sees("2 of 2")
        assert "│ row 3" in under_cursor(ui)
        await ui.press("enter", "n")
        assert "Where is ROW 3?" in under_cursor(ui)
        await ui.press("N")
        assert "│ row 3" in under_cursor(ui)

        await ui.type("/[nowhere")
        await ui.sees("no match")
        await ui.press("escape")
        assert ("no match" in ui.text, ui.place) == (False, "transcript")


async def test_the_text_holds_still_while_the_user_reads(repo, model):
    reply = Say("".join(f"Paragraph {n}.\n\n" for n in range(60)), hold_after=2)
    model.reply(reply)
    async with running(NARROW) as ui:
        await ui.submit("Go")
        await ui.sees("Paragraph 29.")
        await ui.press("f3", "pageup")
        before = shown(ui)
        assert "more below" in before

        reply.release.set()
        await ui.idle()
        await ui.press("ctrl+o")  # It paints at once, and nothing here unfolds.
        assert shown(ui) == before
        await ui.press("G")
        assert "Paragraph 59." in under_cursor(ui)


async def test_a_search_hit_far_back_is_shown_and_unfolded(repo, model, monkeypatch):
    monkeypatch.setattr(feed, "PAGE", 7)
    records = await store([*chatter(9), *tool_use(pattern="r"), *chatter(30)])
    async with running(NARROW, resume="stored") as ui:
        result = next(each for each in records if isinstance(each.event, ToolFinished))
        ui.controller.focus("transcript", str(result.seq))
        await ui.until(lambda: "row 3" in under_cursor(ui))


async def test_any_agent_can_be_read_and_a_call_leads_to_its_sub_agent(repo, model):
    spec = AgentSpec(
        "s", "scout", "subagent", str(repo), str(repo), parent_id=ROOT, parent_call_id="c"
    )
    scouting = [AgentCreated("s", spec, ""), *exchange("Look", "Nothing there.", "s")]
    await store([*tool_use("subagent", prompt="Look"), *scouting])
    async with running(NARROW, resume="stored") as ui:
        await ui.sees("● subagent")
        await ui.press("f3", "o")
        await ui.sees("Nothing there.", "scout")
        await ui.press("escape")
        await ui.sees("● subagent")
        await ui.press("a")
        await ui.sees("Agents")
        await ui.submit("sco")
        await ui.sees("Nothing there.")


async def test_calls_that_share_an_id_lead_to_their_own_sub_agents(repo, model):
    def delegation(name):
        place = (str(repo), str(repo))
        spec = AgentSpec(name, name, "subagent", *place, parent_id=ROOT, parent_call_id="c")
        work = [AgentCreated(name, spec, ""), *exchange("Look", f"Found by {name}.", name)]
        return [*tool_use("subagent", prompt="Look"), *work]

    await store([*delegation("first"), *delegation("second"), *tool_use(pattern="row")])
    async with running(NARROW, resume="stored") as ui:
        await ui.sees("● grep")
        await ui.press("f3", "o")
        assert ui.controller.watched == ROOT
        await ui.press("k", "k", "o")
        await ui.sees("Found by second.")
        await ui.press("escape", "k", "k", "o")
        await ui.sees("Found by first.")


async def test_random_keys_clicks_and_sizes_keep_the_cursor_in_view(repo, model):
    await store([*chatter(8), *tool_use(output="x\n" * 70), *exchange("Ask", ANSWER * 3)])
    keys = [*"jjjkkkgG[]", "enter", "ctrl+o", "pageup", "pagedown", "/", "n", "N", "a", "escape"]
    chance = random.Random(7)
    async with running((40, 14), resume="stored") as ui:
        for _ in range(6):
            ui.controller.focus("transcript")
            for key in chance.choices(keys, k=25):
                ui.app.post_message(_key_event(key))
            await ui.resize(chance.randint(12, 90), chance.randint(9, 30))
            await ui.pilot.click(offset=(3, chance.randint(1, 4)))
        await ui.press("escape", "escape", "f3", "G", "k")
        assert under_cursor(ui)


async def test_the_pane_when_empty_busy_and_failing(repo, model, snapshot):
    edit = Call("edit_file", {"path": "app.py", "old_text": "hello", "new_text": "hi"})
    calls = [Call("read_file", {"path": "app.py"}), edit, Call("bash", {"command": "seq 9; false"})]
    busy = Say("The test fails.\n\nLet me see why.", hold_after=2)
    model.reply(Say("I will **edit** it.", calls, "Simple."), busy, Fail(400, "No such model."))
    async with running((80, 34), permission_mode="bypass") as ui:
        assert shown(ui) == snapshot(name="empty")
        await ui.submit("Say hi")
        await ui.sees("The test fails.")
        await ui.submit("Then stop")
        await ui.sees("queued", "Working")
        assert re.sub(r". Working.*", "~ Working", shown(ui)) == snapshot(name="busy")
        busy.release.set()
        await ui.sees("The turn failed")
        assert shown(ui).replace(model.url, "URL") == snapshot(name="failing")
