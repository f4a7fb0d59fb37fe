"""Events of checkpoints, and of going back to one."""

from tui_agent.domain.events import AgentEvent, Event


class CheckpointOpened(Event, frozen=True):
    """The root is about to change files, which now stand as in `tree`."""

    tree: str


class CheckpointClosed(Event, frozen=True):
    """Each step is the trees before and after a stretch of the root's own changes.

    `uncovered` names written files that no snapshot holds. A `late` checkpoint was closed after a
    crash, and so may hold changes that others made in the meantime.
    """

    steps: tuple[tuple[str, str], ...]
    uncovered: tuple[str, ...] = ()
    late: bool = False


class Rewound(AgentEvent, frozen=True):
    """The user went back to before the prompt whose record is `point`.

    `trees` holds the working files before and after, if they were restored.
    """

    point: int
    conversation: bool
    trees: tuple[str, str] | None
    summary: str


class Redone(AgentEvent, frozen=True):
    """The latest rewind was taken back."""

    summary: str
