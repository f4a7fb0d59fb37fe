"""Checks on a real Dask scheduler and worker."""

import asyncio
import os
import select
import sys

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from tests.support.cluster import DaskCluster
from tests.support.plans import (
    plan_and_dispatch,
    task,
    team,
    verify_report,
    waiting_root,
    write_and_report,
)
from tests.support.repository import commit, git, write
from tests.support.sessions import answer, ask, until, watch
from tui_agent.config.sections.checks import CheckSettings
from tui_agent.domain.commands.slash import RunSlashCommand
from tui_agent.domain.signals import Notice
from tui_agent.features.orchestration.checks.cluster import connection
from tui_agent.features.orchestration.checks.cluster.checkouts import Checkout
from tui_agent.features.orchestration.checks.cluster.trees import Tree
from tui_agent.git.repository import Repository

UNCONFINED = {"permission_mode": "bypass", "sandbox": "off"}


@pytest.fixture
def cluster(tmp_path):
    with DaskCluster(tmp_path / "cluster") as started:
        started.start_scheduler()
        started.start_worker("far", ON_WORKER="yes", PYTHONHASHSEED="6640")  # As a nanny sets it.
        yield started


async def report_of(open_session, model, verify, **options):
    """A session in which the task `a` has reported, and its notices."""
    opening = plan_and_dispatch(task("a", verify=verify))
    model.script = team(waiting_root(opening), a=[write_and_report({"a.txt": "a\n"})])
    session = await open_session(**UNCONFINED | options)
    notices = watch(session, Notice)
    await ask(session)
    return session, session.state.tasks[0].report, notices


async def test_a_worker_checks_until_the_cluster_is_lost(
    cluster, configure, open_session, model, repo, tmp_path, monkeypatch
):
    """It is one long story, since starting Dask takes seconds."""
    setups, fifo = tmp_path / "setups", tmp_path / "fifo"
    os.mkfifo(fifo)
    setup = f'test -z "$ON_WORKER" || echo >> {setups}; cp uv.lock installed'
    configure(f"{cluster.settings}[workspaces]\nsetup = '{setup}'\n")
    script = 'test -z "$ON_WORKER" || test ! -e .env -a -z "$OPENAI_API_KEY" || exit 9\n'
    script += 'test "$PYTHONHASHSEED" != 6640 || exit 8\n'
    script += "cmp uv.lock installed && cat a.txt && ! test -e bad || exit 1\n"
    script += f'if [ -e wait -a -n "$ON_WORKER" ]; then echo waiting; cat {fifo}; fi\n'
    files = {"check.sh": script, "uv.lock": "1", ".gitignore": ".env\n", ".worktreeinclude": ".env"}
    commit(repo, files)
    write(repo, {".env": "A secret."})
    session, report, notices = await report_of(open_session, model, f"sh {repo}/check.sh")

    async def test_with(files):
        write(repo, files)
        return await verify_report(session, "a")

    async def start_waiting():
        testing = asyncio.ensure_future(test_with({"wait": ""}))
        checks = session.state.checks.values()
        await until(session, lambda: any("waiting" in each.output for each in checks))
        assert [each.label for each in checks] == ["checking on far"]
        return testing, await asyncio.to_thread(fifo.open, "wb", 0)

    async def has_ended(writer):
        with writer:
            watcher = select.poll()
            watcher.register(writer, select.POLLERR)
            return bool(await asyncio.to_thread(watcher.poll, 30_000))

    assert (report.check.passed, report.check.machine, report.check.output) == (True, "far", "a\n")
    assert "on far: passed" in (await session.send(RunSlashCommand("/review a"))).text
    sent, pack = [], Tree.pack
    monkeypatch.setattr(Tree, "pack", lambda tree, ids: sent.extend(ids) or pack(tree, ids))
    failed = await test_with({"bad": ""})
    assert len(sent) == 3  # The new file, and the top folders of the tree and its baseline.
    assert (failed.passed, failed.ran, failed.machine) == (False, True, "far")
    (repo / "bad").unlink()
    assert setups.read_text() == "\n"
    assert (await test_with({"uv.lock": "2"})).passed
    assert setups.read_text() == "\n\n"
    assert not notices

    testing, writer = await start_waiting()
    testing.cancel()
    assert await has_ended(writer)

    (repo / "wait").unlink()
    lacking = await test_with({"uv.lock": "3", "check.sh": "test -e .env"})
    assert (lacking.passed, lacking.machine, lacking.flaky) == (True, "", False)
    assert "The worker far is left out" in notices.pop().text

    write(repo, {"uv.lock": "1", "check.sh": script})
    testing, writer = await start_waiting()
    cluster.kill("scheduler")
    assert ((check := await testing).passed, check.machine) == (True, "")
    assert "was lost" in notices.pop().text
    assert await has_ended(writer)


async def test_the_rules_and_the_workers_version_are_heeded(
    cluster, configure, open_session, model, repo, monkeypatch
):
    configure(f'{cluster.settings}[permissions]\nask = ["Bash(cat a.txt)"]\n')
    opening = plan_and_dispatch(task("a", verify="cat a.txt"))
    model.script = team(waiting_root(opening), a=[write_and_report({"a.txt": "a\n"})])
    session = await open_session(permission_mode="auto")
    asking = asyncio.ensure_future(ask(session))
    await answer(session, "allow")  # The plan.
    assert (await answer(session, "allow")).detail == "cat a.txt"
    await asking
    report = session.state.tasks[0].report
    assert (report.check.passed, report.check.machine) == (True, "far")
    testing = asyncio.ensure_future(verify_report(session, "a"))
    await answer(session, "deny")
    assert not (await testing).ran

    configure(cluster.settings)
    monkeypatch.setattr(connection, "__version__", "99")
    _, report, notices = await report_of(open_session, model, "cat a.txt")
    assert (report.check.passed, report.check.machine) == (True, "")
    assert "and this is 99" in notices[0].text


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("tcp://build.invalid:8786", "it needs TLS"),
        ("tls://127.0.0.1:1", "needs [checks] cluster_ca"),
        ("tls://127.0.0.1:port", "Write it as tls://HOST:PORT"),
        ("127.0.0.1:1", "tui-agent[cluster]"),
    ],
)
def test_doctor_explains_a_cluster_that_cannot_be_used(
    address, message, configure, repo, model, cli, monkeypatch
):
    monkeypatch.setitem(sys.modules, "distributed", None)
    configure(f'[checks]\ncluster = "{address}"\n')
    assert message in " ".join(cli("doctor").out.split())


async def test_a_certificate_or_key_that_cannot_be_used_is_named(tmp_path):
    authority = trustme.CA()
    issued = authority.issue_cert("cluster.test")
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
    locked = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(b"password"),
    )
    sound = {"cluster_ca": authority.cert_pem, "cluster_cert": issued.cert_chain_pems[0]}
    sound = {name: blob.bytes() for name, blob in sound.items()}
    sound["cluster_key"] = issued.private_key_pem.bytes()
    settings = CheckSettings(cluster="tls://127.0.0.1:1", **{n: str(tmp_path / n) for n in sound})
    for setting, content, message in [
        ("cluster_ca", b"junk", "as a PEM certificate"),
        ("cluster_cert", b"junk", "as a PEM certificate"),
        ("cluster_key", authority.private_key_pem.bytes(), "as the key of"),
        ("cluster_key", locked, "must not need a password"),
    ]:
        for name, data in (sound | {setting: content}).items():
            (tmp_path / name).write_bytes(data)
        with pytest.raises(connection.RunLocally, match=f"{setting} names .*{message}"):
            await connection.Cluster(settings).workers()


async def test_a_check_cannot_give_the_workers_git_other_settings(repo, tmp_path):
    commit(repo, {"a.txt": "a\n", ".gitattributes": "* filter=other"})
    tree, checkout = git(repo, "rev-parse", "HEAD^{tree}"), Checkout(tmp_path / "c", repo / ".git")
    await checkout.switch_to(tree)
    await checkout.mark_set_up()
    git(tmp_path, "clone", "--quiet", "--bare", str(repo), "other")
    git(tmp_path / "other", "config", "filter.other.smudge", f"touch {tmp_path}/ran; cat")
    write(checkout.path, {".git/commondir": str(tmp_path / "other"), "a.txt": "changed"})
    await checkout.switch_to(tree)
    assert not (tmp_path / "ran").exists()
    assert (checkout.path / "a.txt").read_text() == "a\n"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({".env": "KEY=1"}, ".env may hold a secret"),
        ({"art/.gitattributes": "*.png filter=lfs"}, "lfs filter"),
    ],
)
async def test_some_trees_stay_here(files, message, repo, tmp_path):
    write(repo, files)
    repository = Repository(repo, tmp_path / "store")
    tree = await Tree.read(repository, await repository.snapshot())
    with pytest.raises(connection.RunLocally, match=message):
        await tree.require_portable(repository, submodules=True)
    with pytest.raises(connection.RunLocally, match="no part of its check"):
        await tree.pack([git(repo, "rev-parse", "HEAD")])
