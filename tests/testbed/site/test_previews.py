"""One browser, and so one jar of cookies, with several tabs."""

import copy

import pytest

from tests.studies import Participant, app_of, exported, key_for, write_study


def new_tab(browser, link):
    return copy.copy(browser).open(link)


def reload(tab):
    return tab.open(tab.response.request.url)


def test_previews_keep_their_arms_beside_each_other_and_beside_a_participant(tmp_path):
    link = f"/?preview={key_for(write_study(tmp_path), 'preview')}&arm="
    with app_of(tmp_path) as app:
        person = Participant(app).start()
        arms = ["related", "bfs", "bfs"]
        tabs = [new_tab(person, link + arm).start() for arm in arms]
        for arm, tab in zip(arms, tabs, strict=True):
            assert f"Preview: {arm}" in reload(tab).page
        tabs[1].rate()
        assert [reload(tab).step for tab in tabs] == [1, 2, 1]
        assert "Preview" not in reload(person).page
        assert person.finish().code
    assert exported(tmp_path).sessions.height == 1


@pytest.mark.parametrize("path", ["session", ""])
def test_a_previews_address_makes_nobody_a_participant(tmp_path, path):
    link = f"/?preview={key_for(write_study(tmp_path), 'preview')}"
    with app_of(tmp_path) as app:
        address = Participant(app, link).start().response.request.url
        colleague = Participant(app, address.removesuffix("session") + path)
    assert colleague.response.status_code == 403
