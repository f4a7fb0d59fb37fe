"""The page in a real browser, against a real server."""

import shutil
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import async_playwright, expect

from tests.support.plans import plan_and_dispatch, task, team, write_and_report
from tests.support.reports import script_reports
from tests.support.script import Say, call
from tests.support.sessions import PATIENCE

CHROMIUM = shutil.which("chromium")
PHONE, DESKTOP = {"width": 390, "height": 780}, {"width": 1400, "height": 860}
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"
_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not installed")
expect.set_options(timeout=PATIENCE * 1000)


@asynccontextmanager
async def browsing(api, size):
    """Fails on a script error, a dialog, a breach of the page's policy or a request elsewhere."""
    trouble = []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE)
        page = await browser.new_page(viewport=size)
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", trouble.append)
        page.on("dialog", trouble.append)
        page.on("console", lambda said: "Policy" in said.text and trouble.append(said.text))
        page.on("request", lambda r: r.url.startswith(api.address.url) or trouble.append(r.url))
        yield page
        await browser.close()
    assert not trouble


def press(page, name):
    return page.get_by_role("button", name=name).locator("visible=true").first.click()


async def test_a_goal_is_allowed_reviewed_and_merged_on_a_phone(api, model, repo):
    script_reports(model, notes=[{"notes.md": "draft\n"}, {"notes.md": f"{MARKUP * 9}\n"}])
    async with browsing(api, PHONE) as page:
        await page.goto(api.address.link)
        await page.get_by_label("Message", exact=True).fill("Write the notes")
        await press(page, "Send")
        await press(page, "Allow once")
        assert "token" not in page.url

        await press(page, "Inbox")
        await press(page, "Read the diff")
        await expect(page.locator("#report .added")).to_have_text("+draft")
        await page.get_by_label("Feedback").fill("Finish it")
        await press(page, "Reject")
        await expect(page.locator("#report .added")).to_contain_text(MARKUP)
        assert await page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        await press(page, "Merge")

        await press(page, "Plan")
        await expect(page.locator("#plan")).to_contain_text("1 of 1 merged")
        assert (repo / "notes.md").read_text().startswith(MARKUP)


async def test_model_text_stays_text_and_the_sidebar_leads_to_it(api, model):
    links = "[run](javascript:alert(3)) ![pixel](https://example.com/pixel.png)"
    model.reply(Say(f"**Bold** {MARKUP} {links}"))
    await api.post("/chat", query=MARKUP)
    await api.post("/chat", query="Another session")
    async with browsing(api, DESKTOP) as page:
        await page.goto(api.address.url)
        await page.get_by_label("Token").fill(api.address.token)
        await press(page, "Connect")
        await page.get_by_label("Search messages").fill("bold")
        await press(page, "Bold")

        await expect(page.locator("#messages strong")).to_have_text("Bold")
        await expect(page.locator("#messages .prose")).to_contain_text(MARKUP)
        await expect(page.locator("#messages a")).to_have_text(["pixel"])
        await expect(page.locator("#messages img, #messages script")).to_have_count(0)

        await page.get_by_label("Message", exact=True).fill("/mode")
        await page.keyboard.press("Enter")
        await press(page, "accept-edits")
        await expect(page.locator("#status")).to_contain_text("accept-edits")
        await expect(page.locator("#status dt:text('Sandbox') + dd")).to_have_text("off")
        await expect(page.locator("#status dt:text('Cost') + dd")).not_to_be_empty()
        await page.get_by_text("Memory", exact=True).click()
        await expect(page.locator("#memory .entry").first).to_be_visible()

        question = {"question": "Which?", "options": ["Tea", "Coffee"], "multiple": True}
        model.reply(call("ask_user_question", questions=[question]), lambda seen: seen.results[-1])
        await page.get_by_label("Message", exact=True).fill("Ask me")
        await press(page, "Send")
        await page.locator("#asking").get_by_label("Tea").check()
        await page.locator("#asking").get_by_label("Your answer").fill("with milk")
        await page.keyboard.press("Enter")
        await expect(page.locator("#messages .prose").last).to_contain_text("Tea; with milk")

        child = [call("bash", command="touch a.txt"), write_and_report({"b.txt": "1\n"})]
        plan = plan_and_dispatch(task("a"))
        model.script = team(lambda seen: plan if "Build it" in seen.news else "Waiting.", a=child)
        await page.get_by_label("Message", exact=True).fill("Build it")
        await press(page, "Send")
        await press(page, "Allow once")
        await expect(page.locator("#plan .pill")).to_have_text("needs you")
        await press(page, "Allow once")
        await expect(page.locator("#plan .pill")).to_have_text("reported")
