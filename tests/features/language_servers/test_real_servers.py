"""ty and TypeScript's own server, as an agent and a reviewer meet them."""

import os
from pathlib import Path

import pytest

from tests.support.environments import SITE_PACKAGES, python_project, virtualenv
from tests.support.plans import done, plan_and_dispatch, requests_of, task, team, waiting_root
from tests.support.repository import commit, write
from tests.support.script import Call, Say, call, in_order
from tests.support.sessions import ask
from tests.support.shell import needs_sandbox
from tests.support.ui import NARROW, running
from tui_agent.domain.commands.slash import RunSlashCommand
from tui_agent.domain.locations import Location, SymbolQuery
from tui_agent.features.language_servers.navigation import find_locations
from tui_agent.features.navigation import sources

INSTALLED = Path(__file__).parents[3] / ".ci/language-servers"
pytestmark = [
    needs_sandbox,
    pytest.mark.skipif(
        not (INSTALLED / ".installed").exists(),
        reason="The language servers are not installed: run `bash .ci/install/language-servers`.",
    ),
]
PRICES = "def total(price: int) -> int:\n    return price\n\n\nOLD: int = 'wrong'\n"
CART = "import helper\nfrom shop.prices import total\n\nprint('🛒🛒', total(1), helper.NAME)\n"


@pytest.fixture(autouse=True)
def servers_on(home, configure, monkeypatch):
    monkeypatch.delenv("TUI_AGENT_LANGUAGE_SERVERS")
    configure("[language_servers]\nwait = 60\n")


@pytest.fixture
def shop(repo):
    """A project whose own environment has ty."""
    python_project(repo)
    commit(repo, {"src/shop/prices.py": PRICES, "src/shop/cart.py": CART})
    (virtualenv(repo / ".venv", repo / "src") / "bin/ty").symlink_to(INSTALLED / "python/bin/ty")
    return repo


def edit(path, old, new):
    return Call("edit_file", {"path": path, "old_text": old, "new_text": new})


def errors_in(seen):
    return [line for line in seen.news.splitlines() if line.endswith("]") and ": " in line]


async def test_the_root_hears_once_of_each_error_that_its_changes_bring(
    shop, open_runtime, model, monkeypatch
):
    prices, cart = "src/shop/prices.py", "src/shop/cart.py"
    using = edit(prices, "return price", "return floor(price)")
    model.script = in_order(
        Say(calls=[using, edit(prices, "def ", "from math import floor\ndef ")]),
        Say(calls=[edit(prices, "price: int", "price: int, tax: int")]),
        call("bash", command=f"sed -i 's/total(1)/total(1, 2)/; $a import shop._version' {cart}"),
        call("bash", command=f"touch src/shop/_version.py; echo 'import late' >> {cart}"),
        call("bash", command=f"touch .venv/{SITE_PACKAGES}/late.py; echo 'x: str = 1' >> {cart}"),
        call("bash", command=f"rm {prices}"),
    )
    runtime = await open_runtime(trust=True, permission_mode="bypass")
    session = await runtime.new_session()
    await ask(session)

    none, caller, generated, package, typed, deleted = map(errors_in, model.requests[1:7])
    assert none == []
    assert caller == [
        f"{cart}:4: No argument provided for required parameter `tax` of function `total` "
        "[ty missing-argument]"
    ]
    found = [
        [line.split(": ")[0] for line in each] for each in (generated, package, typed, deleted)
    ]
    assert found == [[f"{cart}:5"], [f"{cart}:6"], [f"{cart}:7"], [f"{cart}:2"]]
    # The ignored file and the installed package have each cured their error.
    assert ["Still there" in seen.news for seen in model.requests[3:7]] == [False] * 3 + [True]

    await session.send(RunSlashCommand("/undo files"))
    pool = runtime.shared.language_servers
    query = SymbolQuery(str(shop), "total", Location(cart, 4, 12))
    assert await find_locations(pool, "definitions", query) == [Location(prices, 1, 4)]
    assert Location(cart, 4, 12) in await find_locations(pool, "references", query)
    # In a large workspace the server is asked at once, and again if its answer is out of date.
    monkeypatch.setattr("tui_agent.features.language_servers.navigation.MANY_FILES", 0)
    write(shop, {prices: f"# Moved.\n{PRICES}"})
    assert await find_locations(pool, "definitions", query) == [Location(prices, 2, 4)]
    await pool.stop_all()
    assert await find_locations(pool, "definitions", query) == [Location(prices, 2, 4)]

    model.script = in_order(call("read_file", path=prices), call("delete_file", path=prices))
    await ask(session)
    assert [line.split(": ")[0] for line in errors_in(requests_of(model, None)[-1])] == [
        f"{cart}:2"
    ]


async def test_a_childs_errors_reach_its_report_and_review_and_no_sibling(shop, model):
    cart = "src/shop/cart.py"
    breaking = [edit(cart, "import helper", "import math\nimport helper")]
    breaking += [edit(cart, "NAME)\n", "NAME)\nprint(math.pi)\ntotal('one')\n")]
    model.script = team(
        waiting_root(plan_and_dispatch(task("broken"), task("sound"))),
        broken=[Say(calls=breaking), done(), done("The error is meant.")],
        sound=[Say(calls=[edit(cart, "total(1)", "total(2)")]), done()],
    )
    async with running(trust=True, allowed_tools=("dispatch",)) as ui:
        await ui.submit("Go")
        await ui.idle()
        after_edit, after_report = requests_of(model, "broken")[1:]
        assert [line.split(": ")[0] for line in errors_in(after_edit)] == [f"{cart}:7"]
        assert "Not taken yet" in after_report.news
        assert not any(map(errors_in, requests_of(model, "sound")))
        broken, sound = (each.report for each in ui.session.state.tasks)
        assert f"{cart}:7" in broken.problems[0] and not sound.problems

        await ui.submit("/diff broken")
        await ui.sees("╰ error: Argument to function `total` is incorrect", "✗ 1 new error:")
        await ui.press("F", "k", "space")  # Drop the line with the error.
        await ui.loses("╰ error")
        await ui.press("g", "j", "space")  # Drop the import that another line needs.
        await ui.sees("╰ error: Name `math` used when not defined", f"{cart}:6")


async def test_a_jump_follows_the_type_even_into_the_standard_library(shop, model, monkeypatch):
    monkeypatch.setitem(sources.WAIT_SECONDS, "definitions", 60)
    classes = "".join(f"class {name}:\n    def close(self): ...\n" for name in ("Door", "Till"))
    write(shop, {"night.py": f"{classes}till = Till()\ntill.close()\n"})
    write(shop, {"std.py": "import json\njson.dumps\n''.join\n", "own.py": "def join(): ...\n"})
    async with running(NARROW, trust=True) as ui:
        await ui.submit("/open night.py:6")
        await ui.sees("night.py · line 6 of 6")
        await ui.press("right", "d")
        await ui.sees("night.py · line 4 of 6")

        await ui.press("q")
        await ui.submit("/open std.py:2")
        await ui.sees("std.py · line 2 of 3")
        await ui.press("right", "d")
        await ui.sees("json/__init__.py · line", "def dumps(")
        await ui.press("escape", "down", "d")
        await ui.sees("join is defined in builtins.pyi, which is built into", "std.py · line 3")


async def test_typescript_finds_the_caller_that_an_edit_breaks(
    repo, open_session, model, monkeypatch
):
    files = {
        "tsconfig.json": '{"compilerOptions": {"strict": true, "types": [], "lib": ["es5"]}}',
        "a b/prices.ts": "\ufeffexport function total(price: number) {\r\n  return price;\r\n}\r\n",
        "cart.ts": 'import { total } from "./a b/prices";\nconst old: string = 1;\ntotal(1);\n',
    }
    commit(repo, files)
    monkeypatch.setenv("PATH", f"{INSTALLED}/node_modules/.bin:{os.environ['PATH']}")
    model.script = in_order(Say(calls=[edit("a b/prices.ts", "number", "string")]))
    session = await open_session(trust=True, permission_mode="accept-edits")
    await ask(session)

    assert errors_in(model.requests[1]) == [
        "cart.ts:3: Argument of type 'number' is not assignable to parameter of type 'string'. "
        "[tsc 2345]"
    ]
    await session.send(RunSlashCommand("/lsp restart"))
    write(repo, {"node_modules/typescript/package.json": '{"version": "5.5.4"}'})
    assert "tsc:" not in (await session.send(RunSlashCommand("/lsp"))).text
