import pytest

from tests.support.serving import served


@pytest.fixture
async def api(open_runtime):
    async with served(await open_runtime(sandbox="off")) as client:
        yield client
