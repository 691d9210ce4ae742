"""`pytest -p tests.missing_packages` skips the tests that need a package which is not installed.

It is for the interpreters that get only some of the test packages. Elsewhere those tests fail.
"""

import re

import pytest

_MISSING = re.compile(
    r"^E +ModuleNotFoundError: (?:No module named '(?!chatcodec|tests)|this needs the )(\w+)", re.M
)


def _skipped_if_missing(report):
    if report.failed and (missing := _MISSING.search(report.longreprtext)):
        report.outcome, report.longrepr = "skipped", (report.fspath, 0, f"needs {missing[1]}")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _skipped_if_missing((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _skipped_if_missing((yield))
