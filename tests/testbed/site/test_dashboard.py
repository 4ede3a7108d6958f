import pytest

from tests.researchers import Researcher, text_of, write_guarded_study
from tests.studies import Participant, app_of, key_for


@pytest.fixture
def study(tmp_path, server_settings):
    return write_guarded_study(tmp_path, server=server_settings, arms={"only": {}})


def test_the_dashboard_counts_participants_and_finds_one(study):
    with app_of(study) as app:
        finisher = Participant(app).send(agree="yes").send().send(video=1)
        stall = {"type": "stall", "position_s": 17, "duration_ms": 1024}
        finisher.rate(events=finisher.batch(stall), comment="<script>x</script>").finish()
        Participant(app).start().rate(qoe=1).fail()
        Participant(app, f"/?bot={key_for(study, 'bot')}").start().finish()
        researcher = Researcher(app)
        shown = text_of(researcher.page)
        for part in (
            "Consented 2 Finished 1 In progress 1",
            "Video 1 2 Video 2 1",
            "only 6 4.00 2.00 5.00 2.67",
            "only 2 1 1,000 1,024",
            "media 4 1",
        ):
            assert part in shown
        found = researcher.post("/dashboard/participant", key=finisher.code.lower()).text
        assert "Status completed" in text_of(found)
        assert "&lt;script&gt;" in found
        preview = researcher.find(r'href="([^"]*preview[^"]*)"')
        assert "Preview: only" in Participant(app, preview).start().page
        assert "Entry is closed" in researcher.send(entry="close").page
