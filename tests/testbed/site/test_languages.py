"""Participants keep their language and their answers, and are told what is asked of them."""

import pytest

from tests.studies import Participant, app_of, exported, write_study

GREEK = {"el": {"answer_first": "Απαντήστε πρώτα.", "error": "Κάτι πήγε στραβά."}}


@pytest.mark.parametrize(
    ("accepted", "language"),
    [("el-GR,en;q=0.8", "el"), ("de,en-GB;q=0.9,el;q=0.5", "en"), ("EL", "el"), ("el;q=0", "en")],
)
def test_the_browsers_first_choice_wins_in_any_dialect(tmp_path, accepted, language):
    with app_of(write_study(tmp_path, translations=GREEK)) as app:
        page = Participant(app, headers={"Accept-Language": accepted}).page
    assert f'<html lang="{language}"' in page


def test_spaces_for_an_answer_bring_the_form_back_as_it_was(tmp_path):
    questions = [
        {"id": "job", "text": "Job?"},
        {"id": "why", "text": "Why?"},
        {"id": "age", "text": "Age?", "options": ["young", "old"]},
    ]
    with app_of(write_study(tmp_path, translations=GREEK, questions=questions)) as app:
        person = Participant(app, "/?lang=el").send(agree="yes")
        given = {"answer-job": "  ", "answer-why": "</textarea> & so", "answer-age": 1}
        person.page = person.post(**given).text
        assert "Απαντήστε πρώτα." in person.page
        assert person.find(r'name="answer-why"[^>]*>([^<]*)') == "</textarea> & so"
        assert person.find(r'value="(\d)"[^>]*checked') == "1"
        assert "Κάτι πήγε στραβά." in person.post("/views/9/submit").text


def test_the_instructions_say_how_long_to_watch(tmp_path):
    with app_of(write_study(tmp_path, session={"min_watch_s": 20})) as app:
        page = Participant(app).send(agree="yes").page
    assert "as long as you like" not in page
    assert "at least 20 seconds" in page


def test_missing_texts_are_named_before_launch(tmp_path, qosrec, clip):
    said = qosrec("catalog", "check", write_study(tmp_path, clip=clip, translations=GREEK))
    assert "[translations.el] lacks" in said
    assert "The consent text is among them" in " ".join(said.split())


def test_the_relevance_of_an_empty_slate_is_not_asked(tmp_path):
    with app_of(write_study(tmp_path, videos=5)) as app:
        person = Participant(app).start().rate().rate().rate().rate()
        assert 'name="qor"' not in person.page
        assert person.rate().code
    assert exported(tmp_path).views["qor"].to_list() == [5, 5, 5, 5, None]
