"""What all the agents on one provider know of its health."""

import time
from dataclasses import dataclass


@dataclass
class Cooldown:
    """No request should go out before `until`, a Unix time."""

    until: float = 0.0
    reason: str = ""
    has_answered: bool = False

    def extend(self, seconds: float, reason: str) -> None:
        self.until, self.reason = max(self.until, time.time() + seconds), reason
