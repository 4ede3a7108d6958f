"""A report fits a printed page and a phone's screen, however many arms it has."""

import polars as pl

from analysis import analyze, write_report
from tests.analysis.generated import changed, generate, without_qoe

# A4 less the page's margins, in CSS pixels.
A4_PX, PHONE_PX = 688, 360
WIDTH = "document.documentElement.scrollWidth"


def test_no_table_runs_off_the_page(page, tmp_path):
    number = pl.col("session_id").str.slice(1).cast(pl.Int64) % 12

    def rename(rows):
        return rows.with_columns(arm=pl.format("a_condition_with_a_very_long_name_{}", number))

    study = changed(without_qoe(generate(120)), sessions=rename, views=rename)
    write_report(analyze(study), tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(part => { part.open = true; })")
    page.set_viewport_size({"width": PHONE_PX, "height": 700})
    assert page.evaluate(WIDTH) == PHONE_PX
    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_PX, "height": 1000})
    assert page.evaluate(WIDTH) == A4_PX
    assert page.locator("#flow th", has_text="a_condition").count() == 12
