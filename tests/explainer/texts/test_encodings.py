import pytest

from explainer import ExplainerError
from explainer.core.notes import Note
from explainer.display.notes import worded
from explainer.texts.reading import read_table

RUSSIAN = ["Очень хороший фильм, всем советую", "Ужасное обслуживание и долго", "Цена вполне нормальная"]
WESTERN = ["Très bon café", "Crème brûlée", "Schön heiß", "It’s £5", "Für größer", "naïve", "El niño", "déjà vu"]


@pytest.mark.parametrize("place", [0, 1, 150, 299])
def test_utf8_with_a_cut_character_is_refused_with_its_row(read, place):
    lines = [RUSSIAN[number % 3].encode() for number in range(300)]
    lines[place] = lines[place][:-1]
    with pytest.raises(ExplainerError, match=rf"Row {place + 2} of a.tsv.*not utf-8.*--encoding"):
        read(b"text\tlabel\n" + b"".join(line + b"\tgood\n" for line in lines), "a.tsv")


def test_a_stray_byte_is_refused_by_the_row_that_a_spreadsheet_shows(read):
    content = 'text,label\n"A café\nin the square",a\n'.encode() + b"We waited an hour,b\n" * 20 + b"Thin cr\xe8me,a\n"
    for options in ({}, {"encoding": "utf-8"}):
        with pytest.raises(ExplainerError, match="Row 23 of"):
            read(content, **options)


@pytest.mark.parametrize("plain_rows", [0, 10_000])
@pytest.mark.parametrize(
    ("cut", "whole"),
    [("It’", "They don’t say"), ("Un café", "La crème"), ("It’", "No sign"), ("Un café", "No sign"), ("Yes 😀", "No")],
)
def test_a_cut_character_among_latin_letters_is_refused_though_it_is_the_first_or_only_one(
    read, cut, whole, plain_rows
):
    lines = [b"text", cut.encode()[:-1], *[b"We waited an hour for the soup"] * plain_rows, whole.encode()]
    with pytest.raises(ExplainerError, match=r"Row 2 of.*not utf-8.*--encoding"):
        read(b"\n".join(lines))


@pytest.mark.parametrize("text", ["Un été très agréable", "It’s “fine” — isn’t it", RUSSIAN[0], "这部电影非常好看"])
def test_texts_that_were_truncated_at_a_number_of_bytes_are_refused(read, text):
    lines = [("a" * shift + text).encode()[:16] for shift in range(14)]
    first_cut = next(row for row, line in enumerate(lines, 1) if line.decode(errors="ignore").encode() != line)
    with pytest.raises(ExplainerError, match=rf"Row {first_cut} of.*not utf-8"):
        read(b"".join(line + b"\t1\n" for line in lines), "a.tsv")


def test_a_file_that_mixes_utf8_with_a_legacy_encoding_is_refused(read):
    with pytest.raises(ExplainerError, match=r"Row 3 of.*not utf-8"):
        read("text\nA café in the square\n".encode() + "Their crème is thin\n".encode("cp1252"))


def test_a_guess_shows_the_letters_that_it_gives(read):
    (warning,) = read("text\nA café in the square\nTheir crème is thin\n".encode("cp1252")).warnings
    assert warning == Note("encoding_guessed", {"encoding": "cp1252", "letters": "éè"})
    assert "é è" in worded(warning)


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("latin-1", [f"The board of Brämö Paper meets on day {day} of the year ." for day in range(20)]),
        ("mac-roman", ["Un café très agréable", "La crème brûlée était froide", "Où est le garçon ?"]),
        ("iso8859-2", ["Bardzo dobry film polecam każdemu", "Obsługa była okropna", "Cena całkiem w porządku"]),
        ("cp932", ["この映画はとても面白かった", "サービスが悪い", "値段は普通です"]),
        ("cp1251", ["We waited an hour for the soup"] * 1000 + RUSSIAN),
    ],
)
def test_a_legacy_encoding_is_found(read, encoding, texts):
    assert read("".join(f"{text}\t1\n" for text in texts).encode(encoding), "a.tsv").texts == texts


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_the_files_of_a_folder_share_one_encoding(tmp_path, encoding):
    for number, text in enumerate(WESTERN):
        (tmp_path / f"{number}.txt").write_text(text, encoding=encoding)
    assert read_table(tmp_path).texts == WESTERN


def test_a_damaged_file_in_a_folder_is_named(tmp_path):
    for number in range(30):
        (tmp_path / f"{number:02}.txt").write_bytes(RUSSIAN[0].encode()[: -1 if number == 20 else None])
    with pytest.raises(ExplainerError, match=r"20\.txt.*--encoding"):
        read_table(tmp_path)


@pytest.mark.parametrize("encoding", ["klingon", "base64"])
def test_an_unknown_encoding_is_refused(read, encoding):
    with pytest.raises(ExplainerError, match="no encoding"):
        read("text\nA café\n", encoding=encoding)


@pytest.mark.parametrize("kind", ["bytes_replaced", "mixed_encodings"])
def test_the_notes_of_stored_runs_are_still_worded(kind):
    assert "rows 3, 9" in worded(Note(kind, {"rows": [3, 9], "count": 2, "encoding": "cp1252"}))
