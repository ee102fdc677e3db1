"""A journey sets up machines of its own, with a real database server, workers and Chromium."""

from tests.browser.conftest import browser, pytest_runtest_teardown

__all__ = ["browser", "pytest_runtest_teardown"]
