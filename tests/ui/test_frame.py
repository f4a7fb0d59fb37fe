from tests.support.ui import running


async def test_asks_and_uses_dialogs(repo, model):
    model.reply("Hello.")
    async with running((120, 14)) as ui:
        await ui.sees("Ask anything", "Plan", "Transcript", "Review", "Inbox", "Blackboard")
        await ui.submit("Hi [/there]")
        await ui.idle()
        assert model.requests[0].user_text.endswith("Hi [/there]")

        await ui.submit("/mode")
        await ui.sees("accept-edits")
        await ui.submit("pla")
        await ui.sees("The permission mode is plan.")

        answer = ui.frame.spawn(ui.frame.ask("Why?"))
        await ui.sees("Why?")
        await ui.submit("Because")
        await answer
        await ui.press("f4")
        assert ui.place == "review"
