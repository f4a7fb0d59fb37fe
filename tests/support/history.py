"""Stored conversations, written straight into a log."""

from tui_agent.domain.agents import ROOT, AgentSpec, Input
from tui_agent.domain.events.agent import AgentCreated, InputQueued, InputTaken, ReplyReceived
from tui_agent.domain.events.session import SessionRenamed, SessionStarted
from tui_agent.domain.messages import AssistantMessage, Text, Usage, UserMessage


def opening(title, folder="/project"):
    root = AgentSpec(ROOT, "The agent", "root", str(folder), str(folder))
    started = SessionStarted(str(folder), "openai-chat/scripted", "default")
    return [started, AgentCreated(ROOT, root, "Be brief."), SessionRenamed(title)]


def exchange(question, answer="Done.", agent_id=ROOT, cost=0.25):
    queued = Input(UserMessage(question))
    return [
        InputQueued(agent_id, queued),
        InputTaken(agent_id, queued.id, queued.message),
        ReplyReceived(agent_id, AssistantMessage((Text(answer),)), Usage(10, 5, cost=cost)),
    ]
