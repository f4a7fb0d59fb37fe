import time
from email.utils import formatdate

import pytest

from tui_agent.providers.failures import classify, requested_wait


@pytest.mark.parametrize(
    ("message", "window"),
    [
        ("This model's maximum context length is 8192 tokens. However, you requested 9000", 8192),
        ("prompt too long; exceeded max context length by 12 tokens", None),
        ("request (5010 tokens) exceeds the available context size (4096 tokens)", 4096),
        ("context_length_exceeded", None),
        ("prompt is too long: 210000 tokens > 200000 maximum", 200_000),
        ("input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000", 200_000),
    ],
)
def test_an_overflow_is_recognised_in_each_servers_words_with_its_limit(message, window):
    failure = classify(400, {"error": {"message": message}})

    assert (failure.kind, failure.window) == ("overflow", window)


@pytest.mark.parametrize(
    ("status", "message", "wait", "kind"),
    [
        (429, "Slow down", None, "throttled"),
        (429, "Quota of requests per minute exceeded", 20, "throttled"),
        (429, "You have reached your monthly limit", None, "quota"),
        (429, "Slow down", 86_400, "quota"),
        (400, "Your credit balance is too low", None, "quota"),
        (529, "Overloaded", None, "unavailable"),
        (None, "overloaded_error", None, "unavailable"),
        (401, "Bad key", None, "auth"),
        (400, "Invalid `signature` in `thinking` block", None, "thinking"),
        (400, "max_tokens: 32000 > 8192, which is the maximum", None, "output_limit"),
        (500, "image input is not supported", None, "media"),
        (400, "Unknown parameter", None, "invalid"),
    ],
)
def test_failures_are_told_apart(status, message, wait, kind):
    assert classify(status, {"error": {"message": message}}, wait).kind == kind


def test_retry_after_may_be_a_number_or_a_date():
    assert requested_wait({"retry-after": "2"}) == 2
    assert requested_wait({"retry-after": "1", "retry-after-ms": "250"}) == 0.25
    assert requested_wait({"retry-after": formatdate(time.time() + 3600, usegmt=True)}) > 3000
    assert requested_wait({"retry-after": "soon"}) is None
    assert requested_wait({}) is None
