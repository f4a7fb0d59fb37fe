import pytest

from tui_agent.domain.redaction import redacted

FILLER = "a1B2" * 9


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("use {} here", f"sk-ant-{FILLER}"),
        ("use {} here", f"ghp_{FILLER}"),
        ("use {} here", "AKIA" + "ABCD2345" * 2),
        ("use {} here", f"eyJ{FILLER}.{FILLER}.{FILLER}"),
        ("postgres://app:{}@db/main", "p@ss"),
        ("curl -H 'Authorization: Basic {}'", "dXNlcjpwYXNz"),
        ("send Bearer {} along", FILLER),
        ("DB_PASSWORD={} make", "swordfish"),
        ('{{"api_key": "{}"}}', "open sesame"),
        ("The password is {}.", "hunter2"),
        ("key:\n{}\nend", "-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----"),
    ],
)
def test_the_secret_goes_and_the_rest_stays(around, secret):
    assert redacted(around.format(secret)) == around.format("[redacted]")
    assert redacted(around.format("[redacted]")) == around.format("[redacted]")


@pytest.mark.parametrize(
    "text",
    [
        "The token is refreshed hourly; the password is required.",
        "max_tokens=4096 and TOKEN=$CI_TOKEN",
        "See task-force-for-the-new-parser-design at https://example.com:8080/a@b",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redacted(text) == text


def test_known_values_go_whatever_their_shape():
    assert redacted("a dummy-key b", known=["dummy-key", "a", ""]) == "a [redacted] b"
