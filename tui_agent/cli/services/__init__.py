"""What runs for as long as a project is served, by `tui-agent serve` and `/serve` alike.

Each module has an async context manager `running(runtime, say)`. It is entered once the runtime is
open and left before that closes; `say` shows the user one line. A `Refusal` on entering is shown,
and the rest is served without that service.
"""
