"""Text is read as it was written, or refused with advice."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis import DataError, read_text


def table_of(titles):
    return "id,title\r\n" + "".join(f"v{n},{title}\r\n" for n, title in enumerate(titles))


@pytest.mark.parametrize(
    "titles",
    [
        ["Déjà vu à Genève"],
        ["CORAÇÃO NÃO É RAZÃO", "¿Qué pasó, señor?"],
        ["Größe ändern", "Blåbær på Ærø"],
        ["It’s “only” €5 – or £4"],
        ["Plain"] * 500 + ["Café"] + ["Plain"] * 500,
    ],
)
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_western_text_is_read_from_any_of_excels_encodings(tmp_path, titles, encoding):
    (tmp_path / "videos.csv").write_bytes(table_of(titles).encode(encoding))
    assert read_text(tmp_path / "videos.csv") == table_of(titles)


@given(
    st.lists(
        st.sampled_from(["#FêteÀParis", "A│B│C", "ÉTÉ 1000€", "🔥🔥", "猫", "Сад", "x"]), min_size=1
    )
)
def test_utf8_is_never_taken_for_an_older_encoding(tmp_path, titles):
    (tmp_path / "videos.csv").write_bytes(table_of(titles).encode())
    assert read_text(tmp_path / "videos.csv") == table_of(titles)


@pytest.mark.parametrize(
    ("titles", "encoding"),
    [
        (["Утро в сосновом лесу", "Поезд идёт на север"], "cp1251"),
        (["Το καράβι φεύγει νωρίς", "Βροχή στο λιμάνι"], "cp1253"),
        (["朝の市場を歩く", "雪の温泉と山の旅"], "cp932"),
        (["清晨的市场", "山里的火车旅行"], "gbk"),
    ],
)
def test_another_script_in_an_older_encoding_is_refused(tmp_path, titles, encoding):
    (tmp_path / "videos.csv").write_bytes(table_of(titles).encode(encoding))
    with pytest.raises(DataError, match="Save it as UTF-8"):
        read_text(tmp_path / "videos.csv")


def test_the_user_is_shown_a_word_that_was_read_as_windows_1252(tmp_path, caplog):
    (tmp_path / "videos.csv").write_bytes(table_of(["Yağmur"]).encode("cp1254"))
    read_text(tmp_path / "videos.csv")
    assert caplog.messages == [
        "videos.csv: Read as Windows-1252. If 'Yaðmur' is misspelt, save it as UTF-8."
    ]
