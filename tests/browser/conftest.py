import pytest


@pytest.fixture
def page(page):
    """A page on which a script error, or a block by the content policy, fails the test."""
    faults = []
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda m: "Content Security Policy" in m.text and faults.append(m.text))
    yield page
    assert faults == []
