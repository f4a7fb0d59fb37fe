import asyncio
import os
import stat
import tempfile
import threading
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.applying import apply_tree, failing_renames
from tests.support.repository import commit, git, write
from tui_agent.domain.commands.landing import Resolution
from tui_agent.domain.errors import Refusal
from tui_agent.git import snapshots
from tui_agent.git.apply_journal import JournalEntry
from tui_agent.git.command import git as run_git
from tui_agent.git.merge_trees import merge_trees, merge_with_libgit2
from tui_agent.git.repository import Repository

NAMES = ["a.txt", "b.txt", "src/c.txt", "src/d.txt"]
EDITS = st.lists(
    st.tuples(
        st.sampled_from(["edit", "edit", "edit", "delete", "rename", "chmod"]),
        st.sampled_from(NAMES),
        st.integers(0, 11),
    ),
    max_size=3,
)


def files_of(folder):
    found = {}
    for path in folder.rglob("*"):
        if ".git" not in path.parts and (path.is_symlink() or path.is_file()):
            content = path.readlink() if path.is_symlink() else path.read_bytes()
            found[str(path.relative_to(folder))] = content, bool(path.lstat().st_mode & 0o100)
    return found


def change(folder, edits, side):
    for kind, name, line in edits:
        path = folder / name
        if not path.exists():
            continue
        if kind == "edit":
            lines = path.read_text().splitlines(keepends=True)
            lines[line] = f"{side} was here\n"
            path.write_text("".join(lines))
        elif kind == "rename":
            path.rename(path.with_suffix(f".{line % 2}"))
        elif kind == "chmod":
            path.chmod(0o755)
        else:
            path.unlink()


@settings(max_examples=25)
@given(EDITS, EDITS)
async def test_landing_agrees_with_git_merge(tmp_path, main_edits, child_edits):
    folder = Path(tempfile.mkdtemp(dir=tmp_path))
    git(folder, "init", "--quiet", "--template", "")
    commit(folder, {name: "".join(f"{name} {n}\n" for n in range(12)) for name in NAMES})
    base, sides = git(folder, "rev-parse", "HEAD"), []
    for side, edits in (("child", child_edits), ("main", main_edits)):
        git(folder, "checkout", "--quiet", "--detach", base)
        change(folder, edits, side)
        commit(folder, {f"{side}.txt": side})
        sides.append(git(folder, "rev-parse", "HEAD"))
    child, main = sides
    clean = (await run_git(folder, "merge", "--no-edit", child, accept=(0, 1))).status == 0
    expected = files_of(folder)
    conflicts = set(git(folder, "diff", "--name-only", "--diff-filter=U").split())
    git(folder, "reset", "--quiet", "--hard", main)
    repository = Repository(folder)

    merge = await merge_trees(repository, base, await repository.snapshot(), child)
    older = await merge_with_libgit2(repository, base, main, child)

    assert set(merge.conflicts) == conflicts
    assert set(older.conflicts) == conflicts
    if clean:
        await apply_tree(repository, main, merge.tree)
        assert files_of(folder) == expected
        assert older.tree == merge.tree


async def test_modes_links_binaries_and_folders_land_exactly_and_come_back(repo):
    write(repo, {"secret": "a", "run.sh": "", "swap": "file", "dir/only": "x", "old.bin": b"\0\1"})
    (repo / "secret").chmod(0o600)
    repository = Repository(repo)
    before, was = await repository.snapshot(), files_of(repo)
    (repo / "swap").unlink()
    (repo / "dir/only").unlink()
    (repo / "dir").rmdir()
    (repo / "old.bin").rename(repo / "new.bin")
    write(repo, {"secret": "b", "swap/inner": "folder", "dir": "file", os.fsdecode(b"caf\xe9"): ""})
    (repo / "run.sh").chmod(0o755)
    (repo / "link").symlink_to("nowhere")
    after, now = await repository.snapshot(), files_of(repo)

    await apply_tree(repository, after, before)
    assert files_of(repo) == was
    await apply_tree(repository, before, after)
    assert files_of(repo) == now
    assert stat.S_IMODE((repo / "secret").stat().st_mode) == 0o600


@pytest.mark.parametrize("attributes", ["* text=auto", "*.txt text eol=crlf", "*.txt text eol=lf"])
async def test_a_file_keeps_its_own_line_endings_whatever_git_would_normalise(repo, attributes):
    own = {"dos.txt": b"one\r\ntwo\r\n", "unix.txt": b"one\ntwo\n", "mixed.txt": b"one\r\ntwo\n"}
    write(repo, own)
    for name in own:
        os.utime(repo / name, (1, 1))  # Old enough for git to trust what its index says.
    commit(repo, {".gitattributes": attributes})
    repository = Repository(repo)
    before = await repository.snapshot()
    for name in own:
        (repo / name).unlink()

    await apply_tree(repository, await repository.snapshot(), before)

    assert {name: (repo / name).read_bytes() for name in own} == own


async def test_an_edit_meanwhile_stops_a_landing_only_in_the_same_file(repo):
    repository = Repository(repo)
    before = await repository.snapshot()
    write(repo, {"app.py": "new", "added.txt": "new"})
    after = await repository.snapshot()
    write(repo, {"README.md": "mine", "app.py": "mine"})
    untouched = files_of(repo)

    with pytest.raises(Refusal, match=r"app\.py changed meanwhile"):
        await apply_tree(repository, after, before)
    assert files_of(repo) == untouched

    write(repo, {"app.py": "new"})
    await apply_tree(repository, after, before)
    assert git(repo, "status", "--porcelain") == "M README.md"


async def test_an_ignored_file_or_a_link_in_the_way_is_not_overwritten(repo, tmp_path):
    repository = Repository(repo)
    before = await repository.snapshot()
    write(repo, {".env": "theirs", "out/file": "theirs"})
    after = await repository.snapshot()
    await apply_tree(repository, after, before)
    write(repo, {".git/info/exclude": ".env\nout\n", ".env": "mine"})
    (repo / "out").symlink_to(tmp_path)

    with pytest.raises(Refusal, match=r"\.env, out/file"):
        await apply_tree(repository, before, after)

    assert (repo / ".env").read_text() == "mine"
    assert not (tmp_path / "file").exists()


async def test_a_failure_halfway_puts_everything_back(repo):
    repository = Repository(repo)
    before = await repository.snapshot()
    write(repo, {"app.py": "new", "z/last": "new"})
    (repo / "README.md").unlink()
    after = await repository.snapshot()
    await apply_tree(repository, after, before)

    with failing_renames(repo / "z/last"), pytest.raises(Refusal, match="cannot be written"):
        await apply_tree(repository, before, after)

    assert git(repo, "status", "--porcelain") == ""


async def test_a_cancelled_change_of_files_is_finished_first(repo, monkeypatch):
    repository, names = Repository(repo), [f"file{number}" for number in range(5)]
    write(repo, dict.fromkeys(names, "new"))
    after = await repository.snapshot()
    write(repo, dict.fromkeys(names, "old"))
    begun, cancelled, set_file = threading.Event(), threading.Event(), JournalEntry._swap_in

    def set_once_cancelled(*arguments):
        begun.set()
        assert cancelled.wait(60)
        set_file(*arguments)

    monkeypatch.setattr(JournalEntry, "_swap_in", set_once_cancelled)
    applying = asyncio.create_task(apply_tree(repository, await repository.snapshot(), after))
    await asyncio.to_thread(begun.wait, 60)
    applying.cancel()
    asyncio.get_running_loop().call_soon(cancelled.set)

    with pytest.raises(asyncio.CancelledError):
        await applying
    assert [(repo / name).read_text() for name in names] == ["new"] * 5


async def test_git_runs_to_its_end_even_if_cancelled_while_it_starts(repo):
    running = asyncio.create_task(
        run_git(repo, "-c", "alias.late=!sleep 0.05 && git tag v1", "late")
    )
    await asyncio.sleep(0)
    running.cancel()

    with pytest.raises(asyncio.CancelledError):
        await running
    assert git(repo, "tag") == "v1"


async def test_a_snapshot_names_what_it_leaves_out_and_sees_hidden_edits(repo, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_UNTRACKED_BYTES", 10)
    git(repo, "init", "--quiet", "nested")
    git(repo, "update-index", "--assume-unchanged", "app.py")
    git(repo, "update-index", "--skip-worktree", "README.md")
    write(repo, {"huge": "x" * 11, "__pycache__/a.pyc": "", "app.py": "a", "README.md": "b"})
    repository = Repository(repo)

    snapshot = await repository.survey()

    assert snapshot.left_out == ("huge", "nested/")
    changes = await repository.changes("HEAD", snapshot.tree)
    assert [each.path for each in changes] == ["README.md", "app.py"]


LONG = "".join(f"line {number}\n" for number in range(20))


@pytest.mark.parametrize(
    ("one", "other", "path", "with_one", "with_other"),
    [
        ({"x": "1"}, {"x/y": "2"}, "x", {"x": "1"}, {"x/y": "2"}),
        (
            {"old": f"{LONG}1"},
            {"new": f"{LONG}2"},
            "new",
            {"new": f"{LONG}1"},
            {"new": f"{LONG}2"},
        ),
    ],
    ids=["file and folder", "edit and rename"],
)
async def test_the_chosen_side_of_a_conflict_stays(
    repo, engine, one, other, path, with_one, with_other
):
    def tree(files):
        git(repo, "rm", "-rqf", ".")
        write(repo, files)
        git(repo, "add", ".")
        return git(repo, "write-tree")

    base, one, other, with_one, with_other = map(
        tree, ({"old": LONG}, one, other, with_one, with_other)
    )

    for main, child, use, expected in [
        (one, other, "main", with_one),
        (one, other, "child", with_other),
        (other, one, "child", with_one),
    ]:
        merge = await merge_trees(Repository(repo), base, main, child, [Resolution(path, use)])
        assert (merge.tree, merge.conflicts) == (expected, ())
