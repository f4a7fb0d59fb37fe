"""The tools with which agents use the blackboard."""

from tui_agent.domain.agents import AgentKind, AgentSpec
from tui_agent.domain.base import Data
from tui_agent.domain.board import Post, PostKind
from tui_agent.domain.text import counted
from tui_agent.orchestration.blackboard import Blackboard
from tui_agent.tools.arguments import NoArguments
from tui_agent.tools.contract import Context, Output, SessionTool

_PARTICIPANTS: frozenset[AgentKind] = frozenset({"root", "task"})


class PostArguments(Data, frozen=True):
    message: str
    kind: PostKind = "info"
    reply_to: int | None = None
    task_ids: tuple[str, ...] = ()
    attachments: tuple[str, ...] = ()


class BoardPost(SessionTool[PostArguments]):
    name, arguments, audience = "board_post", PostArguments, _PARTICIPANTS

    def __init__(self, board: Blackboard) -> None:
        self._board = board

    async def run(self, arguments: PostArguments, context: Context) -> Output:
        post = await self._board.post(
            _participant(context.agent),
            arguments.kind,
            arguments.message,
            arguments.reply_to,
            arguments.task_ids,
            arguments.attachments,
        )
        return Output(f"Posted as #{post.id}.", f"#{post.id}")


class BoardRead(SessionTool[NoArguments]):
    name, arguments, audience = "board_read", NoArguments, _PARTICIPANTS

    def __init__(self, board: Blackboard) -> None:
        self._board = board

    async def run(self, arguments: NoArguments, context: Context) -> Output:
        posts = await self._board.read(_participant(context.agent))
        return Output(
            "\n\n".join(map(_shown, posts)) or "Nothing new.", counted(len(posts), "post")
        )


def _participant(agent: AgentSpec) -> str:
    return agent.task_id or agent.id


def _shown(post: Post) -> str:
    head = f"#{post.id} {post.kind} from {post.author}"
    head += f" to {', '.join(post.to)}" if post.to else ""
    head += f", in reply to #{post.reply_to}" if post.reply_to else ""
    return "\n".join([f"{head}: {post.message}", *(f"Attached: {a}" for a in post.attachments)])
