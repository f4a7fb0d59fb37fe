from tests.support.history import exchange
from tests.support.plans import plan_and_dispatch, task, team, waiting_root, write_and_report
from tests.support.script import Call, Fail, Say, by_opening, call, in_order
from tests.support.transcript import shown, store
from tests.support.ui import NARROW, running
from tui_agent.domain.agents import ROOT
from tui_agent.domain.events.agent import ReplyReceived, ToolFinished
from tui_agent.domain.events.context import ContextReduced
from tui_agent.domain.events.rewind import Redone, Rewound
from tui_agent.domain.events.todos import TodosWritten
from tui_agent.domain.messages import AssistantMessage, ToolCall, ToolResult
from tui_agent.domain.todos import Todo
from tui_agent.ui.panes.transcript import feed
from tui_agent.ui.panes.transcript.blocks import PassageBlock

EDIT = {"path": "app.py", "old_text": "'hello'", "new_text": "f'hello {name}'"}


async def test_a_reply_streams_as_markdown_and_later_input_waits_below_it(repo, model):
    reply = Say(
        "## Plan\n\n- **read** it\n\nThen write the rest.", thinking="Hmm so.", hold_after=4
    )
    model.reply(reply, "Second answer.")
    async with running(NARROW) as ui:
        await ui.submit("Begin")
        await ui.sees("› Begin", "▸ Thinking  Hmm so.", "• read it", "Working")
        await ui.submit("And this")
        await ui.sees("› And this  queued")
        assert "the rest" not in ui.text

        reply.release.set()
        await ui.sees("Second answer.")
        await ui.loses("Working")
        assert shown(ui).count("read it") == shown(ui).count("And this") == 1
        assert "queued" not in ui.text
        assert ui.pane("transcript")._throttle._timer is None


async def test_cards_show_summaries_diffs_failures_and_live_output(repo, model):
    calls = [
        Call("read_file", {"path": "app.py"}),
        Call("edit_file", EDIT),
        Call("read_file", {"path": "gone.py"}),
        Call("bash", {"command": "printf '10%%\\r20%%\\n'; seq 41 42; sleep 600"}),
    ]
    model.reply(Say(calls=calls))
    async with running(NARROW, permission_mode="bypass") as ui:
        await ui.submit("Go")
        await ui.sees("│ 20%\x20", "│ 42", "running", "2 lines", "+1 −1", "does not exist")
        assert "2 +     return f'hello {name}'" in ui.text
        assert "│ 10%" not in ui.text

        await ui.press("escape")
        await ui.sees("⊘ bash", "! Interrupted")


async def test_a_retry_voids_what_was_streamed_and_counts_down(repo, model):
    model.reply(Say("Half an answer", stop_after=2), Fail(429, "slow down", {"retry-after": "50"}))
    async with running(NARROW) as ui:
        await ui.submit("Go")
        await ui.sees("Trying again in", "slow down")
        assert "Half" not in ui.text


async def test_outside_text_stays_text(repo, model):
    nasty = "[/etc] [a=1, [b \x1b[2J\x1b]0;title\x07end"
    model.reply(call("bash", command=f"echo '{nasty}'"), Say(nasty), Fail(400, nasty))
    async with running(NARROW, permission_mode="bypass") as ui:
        await ui.submit("[/x] [b")
        await ui.idle()
        await ui.submit("Again")
        await ui.sees("The turn failed")
        assert shown(ui).count("[/etc] [a=1, [b") == 4
        assert "› [/x] [b" in ui.text
        assert "\x1b" not in ui.text


async def test_the_root_says_whom_it_waits_for(repo, model):
    slow = Say("Still on my way there.", hold_after=2)
    root = waiting_root(plan_and_dispatch(task("a"), task("b")))
    model.script = team(root, a=[write_and_report({"a.py": "A\n"})], b=[slow])
    async with running(NARROW, permission_mode="bypass") as ui:
        await ui.submit("Build")
        await ui.sees("Waiting for 1 of 2 children")
        await ui.until(lambda: not ui.session.state.root.busy)
        await ui.press("f4")
        await ui.sees("a.py")
        await ui.press("m")
        await ui.sees("Merged a.")
        await ui.press("f3")
        await ui.sees("▸ You merged task a")
        ui.controller.watch(ui.session.state.plan.task("b").agent_id)
        await ui.sees("▸ ", "Still on my", "Working")
        assert "› Build" not in ui.text


async def test_a_long_history_opens_at_its_end_and_draws_only_that(repo, model, monkeypatch):
    drawn, render = [], PassageBlock.render
    monkeypatch.setattr(PassageBlock, "render", lambda *args: drawn.append(1) or render(*args))
    await store([event for n in range(300) for event in exchange(f"Ask {n}.", f"Answer {n}.")])
    async with running(NARROW, resume="stored") as ui:
        await ui.sees("Answer 299.")
        await ui.idle()
        assert len(drawn) < 24
        await ui.press("f3", "g")
        await ui.sees("Ask 0.", "more below")


async def test_a_result_finds_its_call_on_an_earlier_page(repo, model, monkeypatch):
    monkeypatch.setattr(feed, "PAGE", 1)
    calls = (ToolCall("1", "grep", {"pattern": "x"}), ToolCall("2", "glob", {"pattern": "y"}))
    results = [ToolFinished(ROOT, ToolResult(n, "", summary=f"found {n}")) for n in "12"]
    await store([ReplyReceived(ROOT, AssistantMessage(calls)), *results])
    async with running(NARROW, resume="stored") as ui:
        await ui.sees("● grep", "found 1", "● glob", "found 2")


async def test_todos_compaction_and_rewinds_leave_their_marks(repo, model):
    todos = (Todo("Read", "completed"), Todo("Write", "in_progress"))
    cut = ContextReduced(ROOT, ("summary",), 0, 0, (), 9000, 400, "It went well.")
    earlier = [TodosWritten(ROOT, todos), cut, *exchange("Kept"), *exchange("Regretted")]
    records = await store(earlier)
    async with running((80, 34), resume="stored") as ui:
        await ui.sees("▸ 1 of 2 done · Write", "9,000 tokens to 400")
        await ui.press("ctrl+o")
        await ui.sees("☑ Read", "☐ Write", "It went well.")

        record = ui.session._context.journal.record
        await record(Rewound(ROOT, records[-2].seq, True, None, "Went back."))
        await ui.sees(" › Kept", "┆› Regretted", "Went back.")
        await record(Redone(ROOT, "Came forward."))
        await ui.sees(" › Regretted", "Came forward.")


async def test_only_the_sub_agents_of_the_latest_reply_are_counted_when_ids_repeat(repo, model):
    def asking(prompt, call_id):
        return Call("subagent", {"prompt": prompt}, call_id)

    held = Say("Looking", hold_after=1)
    first = Say(calls=[asking("Quick", "call_0"), asking("Quick", "call_1")])
    listing = Call("bash", {"command": "ls"}, "call_1")
    second = Say(calls=[asking("Slow", "call_0"), asking("Quick", "call_2"), listing])
    model.script = by_opening(
        {"Begin": in_order(first, second), "Quick": in_order(), "Slow": in_order(held)}
    )
    async with running(NARROW, prompt="Begin") as ui:
        await ui.sees("Waiting for 1 of 2 sub-agents")
        held.release.set()
