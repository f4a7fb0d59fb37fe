import json

import pytest

from tests.support.sessions import ask

SCHEMA = json.dumps({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]})

pytestmark = pytest.mark.usefixtures("repo", "model")


def test_an_answer_is_corrected_until_it_fits(cli, model):
    model.reply("There are two.", '{"n": "two"}', 'Here:\n```json\n{"n": 2}\n```')

    ran = cli("-p", "Count", "--json-schema", SCHEMA, "--output-format", "json")

    assert (ran.status, ran.json["structured_output"]) == (0, {"n": 2})
    assert SCHEMA in model.requests[0].user_text
    assert "$.n: 'two' is not of type 'integer'" in model.requests[2].news


def test_text_output_is_the_value_alone_and_the_schema_may_be_a_file(cli, model, repo):
    (repo / "schema.json").write_text(SCHEMA, encoding="utf-8-sig")
    model.reply('```\n{"n": 2}\n```')

    assert cli("-p", "Count", "--json-schema", "schema.json").out == '{"n":2}\n'


def test_an_answer_that_never_fits_is_a_failure(cli, model):
    ran = cli("-p", "Count", "--json-schema", SCHEMA, "--output-format", "json")

    assert (ran.status, ran.json["subtype"]) == (1, "error_max_structured_output_retries")
    assert len(model.requests) == 4


@pytest.mark.parametrize("schema", ["{", "[]", '{"type": "thing"}', "absent.json", ""])
def test_a_bad_schema_is_refused_before_any_request(cli, model, schema):
    assert (cli("-p", "Count", "--json-schema", schema).status, model.requests) == (2, [])


async def test_each_prompt_of_a_session_gets_its_own_corrections(open_session, model):
    session = await open_session(json_schema=json.loads(SCHEMA))
    model.reply("One.", "One.", "One.", '{"n": 1}', "Two.", '{"n": 2}')

    await ask(session, "Count")
    await ask(session, "Count again")

    assert (session.state.root.outcome, session.state.root.last_text) == ("done", '{"n": 2}')
