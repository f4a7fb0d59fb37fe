"""`/memory`: seeing and changing what is remembered."""

from collections.abc import Sequence
from datetime import date
from itertools import groupby

from msgspec.structs import replace

from tui_agent.domain.commands.slash import SlashOption, SlashReply
from tui_agent.domain.errors import Refusal
from tui_agent.domain.memory import FACTS, PINNED, USUAL_IMPORTANCE, Kind, Memory
from tui_agent.domain.text import code_span, counted, one_line
from tui_agent.domain.typed_lines import split_first_word
from tui_agent.features.memory.entries import LONGEST_FACT, excerpt, make_entry
from tui_agent.features.memory.extractor import MemoryExtractor
from tui_agent.features.memory.store import CAPACITY, MemoryStore
from tui_agent.features.memory.terms import terms
from tui_agent.features.memory.turns import RecentTurns

USAGE = "[add [user|lesson] TEXT] [edit|forget|pin|unpin ID] [search WORDS] [all] [tidy]"
_HEADINGS: dict[Kind, str] = {
    "user": "About you, in all projects",
    "project": "About this project",
    "lesson": "Lessons",
    "task": "Task state",
    "digest": "Digests of older turns",
}


class MemoryCommand:
    """The `/memory` command."""

    def __init__(self, store: MemoryStore, extractor: MemoryExtractor, turns: RecentTurns) -> None:
        self._store, self._extractor, self._turns = store, extractor, turns

    async def run(self, line: str) -> SlashReply:
        action, rest = split_first_word(line)
        match action:
            case "" | "list" | "all":
                return await self._listing(everything=action == "all")
            case "search" if rest:
                found = await self._store.search(rest)
                return SlashReply("\n".join(map(_bullet, found)) or "Nothing matches.")
            case "add" if rest:
                return await self._add(rest)
            case "edit" | "forget" | "pin" | "unpin":
                return await (
                    self._change(action, *split_first_word(rest)) if rest else self._pick(action)
                )
            case "tidy":
                return await self._tidy()
        raise Refusal(f"Write /memory {USAGE}.")

    async def _listing(self, *, everything: bool) -> SlashReply:
        entries = [m for m in await self._store.listed() if everything or m.kind in FACTS]
        if not entries:
            return SlashReply("No facts are remembered yet. Add one with `/memory add TEXT`.")
        sections = [_section(kind, list(some)) for kind, some in groupby(entries, lambda m: m.kind)]
        return SlashReply("\n\n".join([*sections, f"`/memory {USAGE}`"]))

    async def _add(self, words: str) -> SlashReply:
        first, rest = split_first_word(words)
        kind = next((kind for kind in FACTS if kind == first), None)
        kept = await self._store.keep(
            make_entry(kind or "project", rest if kind else words, self._turns.source)
        )
        if kept.result == "full":
            raise Refusal(
                "That part of memory is full of more important entries. Forget one first."
            )
        memory = kept.memory
        return SlashReply(f"Remembered as {memory.id} ({memory.kind}): {code_span(memory.text)}")

    async def _pick(self, action: str) -> SlashReply:
        options = tuple(
            SlashOption(one_line(memory.text), f"/memory {action} {memory.id}", memory.kind)
            for memory in await self._store.listed()
            if memory.kind in FACTS or action == "forget"
        )
        return SlashReply("" if options else "No facts are remembered yet.", options)

    async def _change(self, action: str, memory_id: str, text: str) -> SlashReply:
        old = await self._store.require(memory_id)
        if action == "forget":
            await self._store.forget(old)
            return SlashReply(f"Forgot {code_span(one_line(old.text))}")
        if old.kind not in FACTS:
            raise Refusal(f"A {old.kind} entry retells its session, so it can only be forgotten.")
        if action != "edit":
            importance = PINNED if action == "pin" else USUAL_IMPORTANCE
            await self._store.keep(replace(old, importance=importance), [old])
            return SlashReply(f"It is recalled {'always' if action == 'pin' else 'when relevant'}.")
        if not text:
            return SlashReply(draft=f"/memory edit {old.id} {old.text}")
        # Keywords that were given, not taken from the old text, still hold.
        topics = [word for word in old.keywords if word not in old.text.lower()]
        keywords = [*topics, *terms(excerpt(text, LONGEST_FACT))]
        new = make_entry(old.kind, text, self._turns.source, keywords, old.importance)
        kept = await self._store.keep(new, [old])
        return SlashReply(f"Changed to {code_span(kept.memory.text)}")

    async def _tidy(self) -> SlashReply:
        before = len(await self._store.listed())
        for kind in FACTS:
            await self._extractor.consolidate(kind, self._turns.source)
        fewer = max(before - len(await self._store.listed()), 0)
        return SlashReply(f"Merging left {counted(fewer, 'entry', 'entries')} fewer.")


def _section(kind: Kind, entries: Sequence[Memory]) -> str:
    heading = f"## {_HEADINGS[kind]} ({len(entries)} of {CAPACITY[kind]})"
    return "\n".join([heading, "", *map(_bullet, entries)])


def _bullet(memory: Memory) -> str:
    weight = "pinned" if memory.importance >= PINNED else f"importance {memory.importance}"
    source = (
        f"session {memory.session_id}, turn {memory.turn}, {date.fromtimestamp(memory.updated_at)}"
    )
    keywords = code_span(", ".join(memory.keywords) or "no keywords")
    return f"- **{memory.id}** {code_span(memory.text)}\n  - {weight}; {source}; {keywords}"
