import pytest

from tests.support.modules import write_module


def test_a_manifest_reads_as_people_save_it(cli):
    text = '// Mine\r\n{"Name": "chat", "exec": "./main", "mode": "Daemon", "replyable": true,}'
    (write_module("chat", "") / "module.json").write_text(text, encoding="utf-16")
    (row,) = cli("modules", "--json").json
    assert (row["mode"], row["replyable"], row["problem"]) == ("daemon", True, "")


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"mode": "service"}, '"daemon" or "timer"'),
        ({"mode": "timer"}, 'needs "cron"'),
        ({"mode": "timer", "cron": "0 0 31 2 *"}, "no cron expression"),
        ({"exec": "/bin/sh"}, "a file in the folder"),
        ({"replyable": "maybe"}, "true or false"),
    ],
)
def test_a_wrong_manifest_is_named_and_spoils_no_other(cli, fields, problem):
    write_module("bad", "", **fields)
    write_module("good", "")
    ran = cli("modules")
    assert ran.status == 2 and "good: daemon" in ran.out
    assert "bad/module.json" in ran.out and problem in ran.out
