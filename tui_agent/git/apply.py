"""The one way to change the working files from one tree to another: all of it, or nothing."""

import fcntl
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from msgspec import Struct, field

from tui_agent.domain.base import new_id
from tui_agent.domain.cancellation import in_thread, uninterrupted
from tui_agent.domain.errors import Refusal
from tui_agent.domain.modes import Modes
from tui_agent.files.locks import folder_lock
from tui_agent.git.apply_journal import FINISHED, ApplyJournal, FileInTheWay, JournalEntry
from tui_agent.git.apply_staging import checkout_folder, stage
from tui_agent.git.command import join_with_nul
from tui_agent.git.repository import Repository
from tui_agent.git.unseen_files import BlobChange, blob_changes, blobs_on_disk
from tui_agent.git.working_files import fingerprint, is_blocked


class Change(Struct, frozen=True):
    """A change of the working files from the tree `before` to the tree `after`.

    `what` names it for the user, as in "merge of task one". `undoing` has the modes of the change
    that this one takes back. A file that is as neither tree has it stops the change, unless
    `spare_edits` is set: then that file is passed over.
    """

    before: str
    after: str
    what: str = "change"
    id: str = field(default_factory=new_id)
    undoing: Modes = field(default_factory=dict)
    spare_edits: bool = False


class Outcome(Struct, frozen=True):
    """How an interrupted change ended, with a sentence that tells the user."""

    finished: bool
    text: str
    modes: Modes = field(default_factory=dict)


class Applier:
    """A session's use of the project's journal.

    The session logs a change's id before `apply`, and its end from within `apply`. If it finds the
    first without the second when it is resumed, it asks for the `outcome`.
    """

    def __init__(
        self,
        repository: Repository,
        journal: ApplyJournal,
        session_id: str,
        warn: Callable[[str], None],
    ) -> None:
        self._warn = warn
        self._repository, self._journal, self._session_id = repository, journal, session_id

    async def apply(
        self, change: Change, record: Callable[[Modes], Awaitable[object]] | None = None
    ) -> None:
        """Make the change, then call `record`. If that fails, the files are changed back."""
        await uninterrupted(self._apply(change, record))

    async def recover(self) -> list[str]:
        """Finish or roll back what dead processes left. Returns what the user must be told."""
        notices = await self._journal.recover()
        for entry in self._at_rest():
            if not entry.announced and entry.plan.session_id != self._session_id:
                what = f"{entry.plan.what} in session {entry.plan.session_id}"
                notices.append(self.outcome(entry.folder.name, what).text)
                entry.mark_announced()
        return notices

    async def catch_up(self) -> None:
        """Recover in a session that is open already, since another process may have died."""
        for text in await self.recover():
            self._warn(text)

    def outcome(self, apply_id: str, what: str) -> Outcome:
        """How an interrupted change ended. Call `recover` first.

        A change that the journal lacks has touched no file.
        """
        entry = self._journal.entry(apply_id)
        if entry.state == FINISHED:
            return Outcome(True, f"The interrupted {what} was finished.", entry.plan.modes)
        if entry.state and not entry.at_rest:
            return Outcome(False, f"The interrupted {what} is not yet rolled back.")
        text = f"The interrupted {what} was rolled back."
        if entry.state and (edited := entry.differing()):
            text += f" These files were changed since, and are left as they are: {_some(edited)}."
        return Outcome(False, text)

    def forget_ended(self) -> None:
        """Remove this session's ended changes, once its log has the outcome of each."""
        for entry in self._at_rest():
            if entry.plan.session_id == self._session_id:
                entry.remove()

    async def forget_session(self) -> None:
        """End and remove the changes of a session that is being deleted, and say how they ended."""
        await self.catch_up()
        for entry in self._at_rest():
            if entry.plan.session_id == self._session_id and not entry.announced:
                self._warn(self.outcome(entry.folder.name, entry.plan.what).text)
        self.forget_ended()

    def _at_rest(self) -> list[JournalEntry]:
        return [entry for entry in self._journal.entries() if entry.at_rest and entry.has_plan()]

    async def _apply(
        self, change: Change, record: Callable[[Modes], Awaitable[object]] | None
    ) -> None:
        entry = self._journal.entry(change.id)
        async with folder_lock(self._repository.root, fcntl.LOCK_EX):
            if problems := await in_thread(self._journal.recover_under_lock):
                raise Refusal(f"Nothing was changed. {problems[0]}")
            try:
                await self._change_files(entry, change)
                if record:
                    await record(entry.plan.modes)
            except Exception:
                await in_thread(lambda: _abandon(entry, change.what))
                raise
            await in_thread(lambda: _close(entry))

    async def _change_files(self, entry: JournalEntry, change: Change) -> None:
        root = self._repository.root
        changes = await blob_changes(self._repository, change.before, change.after)
        try:
            entry.staging(None).mkdir(parents=True, mode=0o700)
            # These are taken before git looks, so that no edit can fall between the two checks.
            found = await in_thread(lambda: {c.path: fingerprint(root, c.path) for c in changes})
            edited = await self._edited(changes, [path for path in found if found[path]])
            if edited and not change.spare_edits:
                raise FileInTheWay(_some(sorted(edited)))
            files = {c.path: (found[c.path], bool(c.new)) for c in changes if c.path not in edited}
            written = [path for path, (_, stays) in files.items() if stays]
            await self._write_out(change.after, written, checkout_folder(entry))

            def swap() -> None:
                entry.begin(stage(entry, self._session_id, change.what, files, change.undoing))
                entry.go_forward()

            await in_thread(swap)
        except FileInTheWay as names:
            raise Refusal(
                f"Nothing was changed, because {names} changed meanwhile or is in the way. "
                "Check it, then try again."
            ) from None
        except OSError as error:
            text = f"Nothing was changed, because a file cannot be written: {error}."
            raise Refusal(text) from None

    async def _write_out(self, tree: str, paths: list[str], folder: Path) -> None:
        if not paths:
            return
        async with self._repository.scratch_index() as index:
            await self._repository.git("read-tree", tree, env=index)
            options = ("-z", "--stdin", f"--prefix={folder}/")
            await self._repository.git(
                "checkout-index", *options, stdin=join_with_nul(paths), env=index
            )

    async def _edited(self, changes: Sequence[BlobChange], present: list[str]) -> set[str]:
        repository, leaving = self._repository, {each.path for each in changes if not each.new}
        blobs = await blobs_on_disk(repository, present)
        some_absent = any(each.old and each.path not in blobs for each in changes)
        absent_by_design = ("",) if some_absent and await self._is_sparse() else ()
        return {
            each.path
            for each in changes
            if blobs.get(each.path, "") not in (each.old, each.new, *absent_by_design)
            or (each.new and is_blocked(repository.root, each.path, leaving))
        }

    async def _is_sparse(self) -> bool:
        asked = ("config", "--bool", "core.sparseCheckout")
        return (await self._repository.git(*asked, accept=(0, 1))).text == "true"


def _abandon(entry: JournalEntry, what: str) -> None:
    try:
        if entry.state:
            entry.go_back()
    except OSError as error:
        raise Refusal(
            f"The {what} failed, and some files could not be put back: {error}. Mend that and "
            "open the project again, which puts them back."
        ) from None
    _close(entry)


def _close(entry: JournalEntry) -> None:
    entry.tidy()
    entry.remove()


def _some(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - 10:,} more" if len(paths) > 10 else ""
    return ", ".join(paths[:10]).encode(errors="replace").decode() + more
