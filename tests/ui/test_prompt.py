from tests.support.script import Say, call
from tests.support.sessions import ask
from tests.support.ui import NARROW, running


def sent(model):
    return [seen.texts("user")[-1] for seen in model.requests]


async def test_lines_pastes_and_shell_keys(repo, model):
    log = "".join(f"line [/{n}]\r\n" for n in range(40))
    async with running(NARROW) as ui:
        await ui.type("one two")
        await ui.press("ctrl+w", "ctrl+a", "ctrl+y", "ctrl+e", "ctrl+j")
        await ui.paste("a\rb\x1b[31m\n")
        assert ui.draft == "twoone \na\nb\n"

        await ui.paste("gone\n" * 20)
        await ui.press("backspace")
        await ui.paste(log)
        await ui.sees("[paste 2: 40 lines]")
        assert not model.requests
        await ui.press("enter")
        await ui.idle()
        assert sent(model) == ["twoone \na\nb\n" + log.replace("\r", "").strip()]


async def test_the_terminals_cursor_follows_the_caret_in_cells(repo, model):
    async with running(NARROW) as ui:
        await ui.type("first")
        await ui.press("ctrl+j")
        await ui.type("你好")
        await ui.until(lambda: ui.app.cursor_position == (3 + 4, 22))


async def test_history_and_drafts_outlive_the_program(repo, model):
    async with running(NARROW) as ui:
        for text in ("fix the parser", "write the guide"):
            await ui.submit(text)
            await ui.idle()
        first = ui.session
        await ui.type("half a thought")
        await ui.controller.switch(await ui.controller.runtime.new_session())
        assert ui.draft == ""
        await ui.type("never sent")

    async with running(NARROW, resume=first.id) as ui:
        recalled = [ui.draft]
        for key in ("up", "up", "down", "down"):
            await ui.press(key)
            recalled.append(ui.draft)
        assert recalled[:3] == ["half a thought", "never sent", "write the guide"]
        assert recalled[-1] == "half a thought"

        await ui.press("ctrl+r")
        await ui.submit("pars")
        await ui.until(lambda: ui.draft == "fix the parser")


async def test_the_draft_of_an_empty_session_can_be_recalled_after_leaving_it(repo, model):
    async with running(NARROW) as ui:
        await ui.type("half a thought")
        await ui.controller.switch(await ui.controller.runtime.new_session())
        assert ui.draft == ""
        await ui.press("up")
        assert ui.draft == "half a thought"


async def test_files_and_commands_are_completed(repo, model):
    (repo / "my notes[1].txt").write_text("Buy milk\n")
    async with running(NARROW) as ui:
        await ui.type("Read @mnot")
        await ui.sees("my notes[1].txt")
        await ui.press("tab")
        assert ui.draft == 'Read @"my notes[1].txt" '
        await ui.press("enter")
        await ui.idle()
        assert "Buy milk" in model.requests[0].user_text

        await ui.type("/stat")
        await ui.sees("Show the session")
        await ui.press("enter")
        await ui.sees("Version", ui.session.id)
        await ui.press("escape")

        await ui.submit("/usr/bin/env is missing")
        await ui.idle()
        assert sent(model)[-1] == "/usr/bin/env is missing"


async def test_a_shell_command_shows_its_output_and_can_be_stopped(repo, model):
    async with running(NARROW) as ui:
        await ui.submit("!seq 101 108")
        await ui.sees("│ 101", "108")
        await ui.submit("!git switch -qc typed")
        await ui.sees("· typed")
        await ui.submit("!seq 201 202; sleep 300")
        await ui.sees("◐ bash", "│ 202")
        await ui.press("escape")
        await ui.sees("⊘ bash", "│ 202", "Stopped seq")
        assert "◐ bash" not in ui.text
        await ui.idle()
        assert not model.requests


async def test_escape_stops_a_summary(repo, model):
    model.reply("A long answer.", Say("The gist.", hold_after=1))
    async with running(NARROW, prompt="Begin") as ui:
        await ui.sees("A long answer.")
        await ui.idle()
        await ui.submit("/compact")
        await ui.sees("Summarising")
        await ui.press("escape")
        await ui.sees("Stopped summarising.")
        assert ui.session.state.root.history[-1].text == "A long answer."


async def test_a_follow_up_waits_for_the_turn_and_stop_ends_it(repo, model):
    first, second = Say("First.", hold_after=1), Say("Second.", hold_after=1)
    model.reply(first, second)
    async with running(NARROW, prompt="Begin") as ui:
        await ui.sees("queues a follow-up")
        await ui.type("Then this")
        await ui.press("tab")
        queue = ui.session.state.root.queue.values()
        await ui.until(lambda: [each.delivery for each in queue] == ["follow_up"])
        first.release.set()
        await ui.sees("First.")
        await ui.until(lambda: ui.session.state.root.busy and not ui.session.state.root.queue)
        await ui.submit("/stop")
        await ui.sees("Stopped 1 agent.")
        second.release.set()


async def test_the_editor_and_the_clipboard(repo, model, monkeypatch, tmp_path):
    monkeypatch.setenv("EDITOR", "sed -i.old s/draft/letter/")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("SSH_CONNECTION", "far away")
    reply = "Run `" + "very-long-word " * 12 + "`"
    model.reply(reply)
    async with running(NARROW) as ui:
        await ui.type("my draft")
        await ui.press("ctrl+g")
        await ui.until(lambda: ui.draft == "my letter")
        await ui.press("enter")
        await ui.idle()

        await ui.submit("/copy")
        await ui.sees("to the terminal's clipboard")
        assert ui.app.clipboard == reply
        await ui.submit("/copy file")
        await ui.sees("Saved to")
        assert next(tmp_path.glob("tui-agent-*.txt")).read_text() == reply

        monkeypatch.setenv("EDITOR", "no-such-editor")
        await ui.press("ctrl+g")
        await ui.sees("'no-such-editor' was not found")


async def test_escape_twice_clears_a_draft_and_otherwise_rewinds(repo, model):
    async with running(NARROW) as ui:
        await ui.submit("An early idea")
        await ui.idle()
        await ui.type("draft")
        ui.controller.dispatcher.overshoot_seconds = 60
        for opener, sign in (("f2", "esc back"), ("f1", "Type to filter")):
            await ui.press(opener)
            await ui.sees(sign)
            await ui.press("escape", "escape", "escape", "escape")
            assert (ui.place, ui.draft, ui.app.screen) == (
                "prompt",
                "draft",
                ui.controller.main_screen,
            )

        ui.controller.dispatcher.overshoot_seconds = 0
        await ui.press("escape", "escape")
        assert (ui.draft, ui.app.screen) == ("", ui.controller.main_screen)
        await ui.press("escape", "escape")
        await ui.sees("Type to filter")
        await ui.sees("1. An early idea")


async def test_help_and_the_palette_run_what_they_list(repo, model):
    async with running(NARROW) as ui:
        await ui.press("f1")
        await ui.sees("Prompt", "ctrl+j", "Start a new line")
        await ui.submit("go to inbox")
        await ui.until(lambda: ui.place == "inbox")

        await ui.press("ctrl+p")
        await ui.sees("Commands")
        await ui.type("cause of a failing")
        await ui.sees("…  /debug")
        await ui.press("ctrl+u")
        await ui.submit("/rename")
        await ui.until(lambda: (ui.place, ui.draft) == ("prompt", "/rename "))


async def test_escape_cancels_an_undo_from_its_preview_and_enter_goes_on(repo, model):
    model.reply(call("write_file", path="new.txt", content="new\n"))
    async with running(NARROW, permission_mode="bypass") as ui:
        await ask(ui.session)
        await ui.submit("/undo")
        await ui.sees("Would be restored", "esc cancel")
        await ui.press("escape")
        await ui.idle()
        await ui.submit("/undo")
        await ui.sees("Would be restored")
        await ui.press("enter")
        await ui.sees("Files only")
        await ui.press("enter")
        await ui.idle()
    assert not (repo / "new.txt").exists()
