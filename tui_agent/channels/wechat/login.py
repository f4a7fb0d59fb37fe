"""Logging in, by a QR code that the owner scans."""

import asyncio
from collections.abc import Callable
from urllib.parse import urlsplit

from tui_agent.channels.wechat.account import Account
from tui_agent.channels.wechat.api import ILink, connected
from tui_agent.domain.base import Json
from tui_agent.domain.errors import Refusal

MOST_CODES = 3
_SHORTEST_POLL = 0.2


async def log_in(address: str, show_code: Callable[[str], None]) -> Account:
    async with connected(address) as api:
        for _ in range(MOST_CODES):
            api.address = address
            code = await api.qr_code()
            show_code(_field(code, "qrcode_img_content"))
            if confirmed := await _confirmation(api, _field(code, "qrcode")):
                home = str(confirmed.get("baseurl") or api.address)
                if not home.startswith(("https://", f"{urlsplit(address).scheme}://")):
                    raise Refusal("WeChat named an address without encryption, which is not used.")
                keys = ("bot_token", "ilink_bot_id", "ilink_user_id")
                token, bot, owner = (_field(confirmed, key) for key in keys)
                return Account(token, bot, owner, home)
    raise Refusal(f"{MOST_CODES} codes expired without being confirmed. Try again.")


async def _confirmation(api: ILink, code: str) -> Json | None:
    while True:
        answer, _ = await asyncio.gather(api.qr_status(code), asyncio.sleep(_SHORTEST_POLL))
        match answer.get("status"):
            case "confirmed":
                return answer
            case "expired":
                return None
            case "scaned_but_redirect":
                api.address = f"{urlsplit(api.address).scheme}://{_field(answer, 'redirect_host')}"
            case "wait" | "scaned":
                pass
            case other:
                raise Refusal(f"WeChat gave the login the unknown status {str(other)[:40]!r}.")


def _field(answer: Json, key: str) -> str:
    if not isinstance(value := answer.get(key), str) or not 0 < len(value) <= 2000:
        raise Refusal(f"WeChat's answer has no usable {key}.")
    return value
