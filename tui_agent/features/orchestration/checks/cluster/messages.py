"""All that passes between this machine and a worker, apart from git's objects."""

from tui_agent.config.sections.permissions import SandboxSettings
from tui_agent.domain.access import Grant
from tui_agent.domain.base import Data
from tui_agent.tools.contract import Output

CHECKOUT = "/tui-agent-checkout"  # In a command, it stands for the checkout on the worker.


class Command(Data, frozen=True):
    """A shell line that the gate has permitted, and how far it may reach."""

    line: str
    grant: Grant
    timeout: float


class Job(Data, frozen=True):
    """A check. A checkout that was set up serves every job with the same `environment`."""

    project: str
    tree: str
    environment: str
    folder: str  # Where the check starts, from the top of the tree.
    setup: Command | None
    check: Command
    sandbox: SandboxSettings


class Outcome(Data, frozen=True):
    """The command's output, or else a sentence on the `fault` that kept the worker from a
    verdict.
    """

    address: str
    machine: str
    output: Output = Output("")
    fault: str = ""


class WorkerInfo(Data, frozen=True):
    machine: str
    version: str = ""
    sandboxed: bool = False
    fault: str = ""


class Started(Data, frozen=True, tag=True):
    machine: str


class Printed(Data, frozen=True, tag=True):
    text: str


class Wanted(Data, frozen=True, tag=True):
    """A worker's request for git objects."""

    address: str
    request: str
    objects: list[str]


Message = Started | Printed | Wanted
