import pytest

from tests.support.calls import results_of


@pytest.fixture
async def use(open_session, model):
    """Make calls, in one session that may edit without asking. It opens at the first use."""
    sessions = []

    async def run(*replies, **options):
        if not sessions:
            sessions.append(await open_session(**{"permission_mode": "accept-edits"} | options))
        return await results_of(sessions[0], model, *replies)

    return run
