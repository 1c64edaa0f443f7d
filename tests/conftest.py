import pytest

pytest.register_assert_rewrite("harness")


def pytest_sessionstart():
    from harness.programs import MCP_PACKAGES, NODE, REMIT

    for needed in (REMIT, NODE, MCP_PACKAGES):
        if not needed.exists():
            raise pytest.UsageError(f"{needed} is missing; scripts/test sets it up")
