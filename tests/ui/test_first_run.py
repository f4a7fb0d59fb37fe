from tests.support.ui import NARROW, running


async def test_without_a_model_the_demo_is_one_choice(repo):
    async with running(NARROW) as ui:
        await ui.sees("Connect a model", "Try the demo")
        await ui.press("down", "enter")
        await ui.app._task

    assert ui.app.return_value == "demo"
