"""The stored login. It is filed with the model keys, by address, where no agent can read it."""

import msgspec

from tui_agent.config.credentials import credentials_file, store_key, stored_key
from tui_agent.domain.base import Data
from tui_agent.domain.errors import ConfigError


class Account(Data, frozen=True):
    """`address` is where the service told this bot to call."""

    token: str
    bot: str
    owner: str
    address: str


def stored_account(address: str) -> Account | None:
    stored = stored_key(_entry(address))
    try:
        return msgspec.json.decode(stored, type=Account) if stored else None
    except msgspec.DecodeError:
        raise ConfigError(
            f"The WeChat login in {credentials_file()} is damaged. Run `tui-agent wechat login`."
        ) from None


def store_account(address: str, account: Account | None) -> None:
    store_key(_entry(address), msgspec.json.encode(account).decode() if account else "")


def _entry(address: str) -> str:
    return f"{address.rstrip('/')}/ilink/bot"
