"""Where secrets are kept, for the rules that ask about them and the sandbox that hides them."""

import os
import re
from pathlib import Path

from tui_agent.config.credentials import credentials_file
from tui_agent.config.paths import config_dir, servers_dir

# Relative to the home folder.
USER_SECRETS = (
    ".ssh",
    ".aws",
    ".azure",
    ".gnupg",
    ".kube",
    ".netrc",
    ".pypirc",
    ".git-credentials",
    ".docker/config.json",
    ".config/gh",
    ".config/gcloud",
    ".cargo/credentials.toml",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".local/share/opencode/auth.json",
    "Library/Keychains",
)
SECRET_PATH = re.compile(
    rf"/({'|'.join(map(re.escape, USER_SECRETS))})(?=/|$)"
    r"|/\.env(?=(\.(?!example$|sample$|template$|dist$)[^/]+)?$)"
    r"|/id_(rsa|dsa|ecdsa|ed25519)$|\.(pem|key|p12|pfx)$",
    re.IGNORECASE,
)


def our_secrets() -> list[Path]:
    """The files and folders that no agent may read, in any mode."""
    return [credentials_file(), config_dir() / "oauth.sqlite3", servers_dir()]


def is_our_secret(real: Path) -> bool:
    """Whether a path whose links are resolved is one of `our_secrets`, or lies in one."""
    return any(real.is_relative_to(os.path.realpath(secret)) for secret in our_secrets())
