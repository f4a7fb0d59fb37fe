import os
import random
import shutil

import pytest

from tests.support.plans import plan_and_dispatch, task, team, waiting_root, write_and_report
from tests.support.repository import commit, git, write
from tests.support.script import Say, call, in_order
from tests.support.sessions import ask
from tui_agent.domain.commands.slash import RunSlashCommand
from tui_agent.domain.errors import Refusal
from tui_agent.git.object_store import ObjectStore
from tui_agent.git.repository import Repository
from tui_agent.git.saved_work import WorktreeSaver, baseline_ref
from tui_agent.git.store_packing import compact
from tui_agent.git.worktrees import Worktrees
from tui_agent.providers.debug_log import debug_log
from tui_agent.runtime import stored_sessions as library

NOISE = random.Random(0).randbytes(300_000)


@pytest.fixture
def repository(repo, tmp_path):
    return Repository(repo, tmp_path / "data" / "git")


async def kept_snapshot(repository, name):
    saved = await repository.commit(await repository.snapshot(), "Saved", await repository.head())
    await repository.keep(name, saved)
    return saved


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def store_size(folder):
    return sum(map(len, files_in(folder / "objects").values()))


async def test_a_child_uses_git_and_its_work_outlives_the_users_history(repo, repository, tmp_path):
    if shutil.which("git-lfs"):
        git(repo, "lfs", "install", "--local", "--skip-repo")
        commit(repo, {".gitattributes": "*.bin filter=lfs -text", "a.bin": b"\0old"})
    commit(repo, {"tracked": "1"})
    write(repo, {"private": "untracked", "b.bin": b"\0new"})
    before = files_in(repo / ".git")
    worktrees, path = Worktrees(repository, tmp_path / "worktrees"), tmp_path / "worktrees/s/one"

    await worktrees.create(path, await kept_snapshot(repository, "s/one"))
    commit(path, {"mine.bin": b"\0child"})
    write(path, {"tracked": "stashed"})
    git(path, "stash")
    stash = git(path, "rev-parse", "stash")
    assert git(path, "diff", "--name-only", "main").split() == ["b.bin", "mine.bin", "private"]
    assert git(path, "rev-parse", "HEAD~3") == git(repo, "rev-parse", "HEAD^")
    saved = await repository.commit((await worktrees.survey(path)).tree, "Work")
    await worktrees.remove(path)
    await worktrees.aclose()
    assert files_in(repo / ".git") == before

    shutil.rmtree(repo / ".git")
    git(moved := repo.rename(tmp_path / "moved"), "init", "--quiet")
    (moved / ".git/config").write_bytes(before[repo / ".git/config"])
    worktrees = Worktrees(Repository(moved, tmp_path / "data/git"), tmp_path / "worktrees")
    await worktrees.create(path, saved)
    assert [(path / name).read_bytes() for name in ("mine.bin", "tracked")] == [b"\0child", b"1"]
    assert git(path, "show", f"{stash}:tracked") == "stashed"
    git(tmp_path / "data/git", "fsck", "--connectivity-only")


async def test_saving_a_childs_work_does_not_list_every_ref(repository, tmp_path, monkeypatch):
    base = await repository.commit(await repository.snapshot(), "Base", await repository.head())
    await repository.keep(baseline_ref("s", base), base)
    worktrees, path = Worktrees(repository, tmp_path / "worktrees"), tmp_path / "worktrees/s/one"
    saver = WorktreeSaver(repository, worktrees)
    monkeypatch.delattr(ObjectStore, "refs")

    await saver.start_from(path, base)
    await worktrees.create(path, base)
    commit(path, {"committed": "1"})
    write(path, {"loose": "2"})
    await saver.keep(path, (await saver.save(path)).tree)

    assert git(tmp_path / "data/git", "show", "refs/tui-agent/s/one:loose") == "2"
    git(tmp_path / "data/git", "fsck", "--connectivity-only")


async def test_work_on_another_refs_commit_is_saved_after_its_history_is_pruned(
    repo, repository, tmp_path
):
    commit(repo, {"tracked": "1"})
    old = await kept_snapshot(repository, "s/other")
    git(repo, "update-ref", "HEAD", git(repo, "commit-tree", "HEAD^{tree}", "-m", "Rewritten"))
    git(repo, "reflog", "expire", "--expire=now", "--all")
    git(repo, "prune")
    worktrees, path = Worktrees(repository, tmp_path / "worktrees"), tmp_path / "worktrees/s/one"
    await worktrees.create(path, old)
    write(path, {"tracked": "2"})

    await worktrees.survey(path)

    assert git(tmp_path / "data/git", "show", "refs/tui-agent/s/one.seen:tracked") == "2"
    git(tmp_path / "data/git", "fsck", "--connectivity-only")


async def test_an_unchanged_untracked_file_is_not_read_again(repo, repository, tmp_path):
    git(repo, "config", "filter.count.clean", f"echo %f >> {tmp_path}/read; cat")
    write(repo, {".gitattributes": "*.txt filter=count", "same.txt": "1", "edited.txt": "1"})
    os.utime(repo / "same.txt", (1, 1))  # Git distrusts a time as late as that of its index.
    await repository.snapshot()
    (tmp_path / "read").unlink()
    write(repo, {"edited.txt": "22"})
    git(repo, "add", "app.py")

    tree = await repository.snapshot()

    assert set((tmp_path / "read").read_text().split()) == {"edited.txt"}
    assert (await repository.git("show", f"{tree}:edited.txt")).text == "22"


async def test_packing_keeps_deltas_and_spares_what_a_running_session_may_need(repo, repository):
    store = await repository.store()
    for number in range(3):
        write(repo, {"data": NOISE + bytes([number])})
        last = await kept_snapshot(repository, f"s/{number}")
    write(repo, {"data": "not kept yet"})
    unkept = await repository.snapshot()
    (repo / "data").unlink()
    await repository.snapshot()

    await compact(store, [])
    assert len(NOISE) < store_size(store.folder) < 1.1 * len(NOISE)
    dropped = await store.refs("s")
    await store.drop(dropped)
    await compact(store, [], dropped=dropped.values())

    assert store_size(store.folder) < 0.1 * len(NOISE)
    assert await repository.missing([last, f"{unkept}:data"]) == {last}


async def test_an_expired_checkpoint_is_explained(open_runtime, model, repo, monkeypatch):
    monkeypatch.setattr("tui_agent.git.store_packing.SNAPSHOTS_KEPT", 2)
    monkeypatch.setattr("tui_agent.git.store_packing.LOOSE_BYTES", 0)
    monkeypatch.setattr("tui_agent.git.store_packing.GRACE_SECONDS", 0)
    write(repo, {"notes": "0"})
    runtime = await open_runtime(permission_mode="bypass", sandbox="off")
    for number in (1, 2):
        session = await (runtime.new_session() if number == 1 else runtime.resume())
        model.reply(call("bash", command=f"echo {number} > notes"), Say("Done."))
        await ask(session)
        await runtime.close_session(session.id)
    session = await runtime.resume()

    with pytest.raises(Refusal, match="checkpoint has expired"):
        await session.send(RunSlashCommand("/rewind 1 files"))
    await session.send(RunSlashCommand("/undo files"))
    assert (repo / "notes").read_text() == "1\n"


async def test_deleting_erases_a_session_beside_a_running_one(open_runtime, model, repo):
    runtime = await open_runtime(permission_mode="bypass", sandbox="off")
    data = runtime.context.project.data_dir
    other, session = await runtime.new_session(), await runtime.new_session()
    children = {name: [write_and_report({name: "zanzibar"})] for name in ("one", "two")}
    model.script = team(waiting_root(plan_and_dispatch(*map(task, children))), **children)
    await ask(session, "Go to zanzibar")
    write(data, {"history.jsonl": '"Go to zanzibar"\n"Another"\n'})
    one, two = sorted(data.glob("worktrees/*/*/"))
    write(two, {"unsaved": "", "two": ""})
    model.script = in_order(call("bash", command="echo edited > README.md"), Say("Done."))
    await ask(other)

    (note,) = await library.delete(runtime, session.id, discard_work=True)

    assert f"{two} stays" in note
    assert (one.exists(), (two / "unsaved").exists()) == (False, True)
    assert [path for path, content in files_in(data).items() if b"zanzibar" in content] == []
    assert (data / "history.jsonl").read_text() == '"Another"\n'
    await other.send(RunSlashCommand("/undo files"))
    assert (repo / "README.md").read_text() == "# Project\n"


async def test_deleting_removes_only_that_sessions_attachments_and_logged_requests(
    open_runtime, model
):
    model.script = lambda _: "Seen."
    runtime = await open_runtime(debug=True)
    data, own, shared = runtime.context.project.data_dir, "a" * 16, "b" * 16
    other, session = await runtime.new_session(), await runtime.new_session()
    left = [f"attachments/{own}/x", f"inventories/{session.id}.json", f"attachments/{shared}/x"]
    write(data, dict.fromkeys(left, ""))
    await ask(session, f"zanzibar {data}/{left[0]} {data}/{left[2]}")
    await ask(other, f"mombasa {data}/{left[2]}")
    assert "zanzibar" in debug_log().read_text()

    assert await library.delete(runtime, session.id) == []

    assert [(data / name).exists() for name in left] == [False, False, True]
    assert [word in debug_log().read_text() for word in ("zanzibar", "mombasa")] == [False, True]


async def test_a_new_commit_takes_along_an_object_that_only_the_user_had(repo, repository):
    first = await kept_snapshot(repository, "s/one")
    commit(repo, {"deep/er/file": "only in the user's repository"})
    write(repo, {"deep/er/untracked": "so that these trees are written to the store"})

    await repository.keep("s/one", await repository.commit(await repository.snapshot(), "2", first))

    git((await repository.store()).folder, "fsck", "--connectivity-only")
