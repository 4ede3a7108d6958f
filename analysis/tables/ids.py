"""Explaining ids that one table has and another lacks."""

import polars as pl


def mismatch_example(strangers: pl.Series, known: pl.Series) -> str:
    """One of the `strangers`, and the known id that a spreadsheet may have confused with it."""

    def loosely(ids: pl.Series) -> pl.Series:
        return ids.str.to_lowercase().str.strip_suffix(".0").str.strip_chars_start("0")

    strangers, loose_known = strangers.head(1000), loosely(known)
    near = strangers.filter(loosely(strangers).is_in(loose_known.implode()))
    if near.is_empty():
        return f"One is {strangers[0][:80]!r}."
    twin = known.filter(loose_known == loosely(near)[0])[0]
    return (
        f"One is {near[0][:80]!r}, which is not {twin[:80]!r}: ids are exact text, and a "
        "spreadsheet may have stripped zeros from them or changed their spelling."
    )
