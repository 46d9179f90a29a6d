import csv
import json
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

import glassnet as gn
from glassnet.cli import app
from glassnet.handwriting.reading import Box, Character, TextLine
from glassnet.handwriting.table import to_csv


def test_an_unreadable_file_is_named_and_the_rest_are_read(photo, python, tmp_path):
    (tmp_path / "a.jpg").write_bytes(photo("42\n807"))
    (tmp_path / "phone.jpg").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(100))
    (tmp_path / "bare.jpg").write_bytes(photo(" "))
    names = ["./a.jpg", "phone.jpg", "absent.png", "bare.jpg"]
    done = python("-m", "glassnet", "read", *names, "--json")
    images = json.loads(done.stdout)["images"]
    assert [(each["path"], each["text"]) for each in images] == list(zip(names, ["42\n807", "", "", ""], strict=True))
    assert ["error" in each for each in images] == [False, True, True, False]
    assert images[0]["lines"][1]["characters"][2].keys() == {"text", "box", "confidence", "doubtful"}
    assert done.returncode == 2
    assert "HEIC" in done.stderr and "absent.png" in done.stderr and "Traceback" not in done.stderr


def test_a_folder_stands_for_its_pictures(photo, tmp_path):
    empty = CliRunner().invoke(app, ["read", str(tmp_path)])
    assert isinstance(empty.exception, gn.InputError) and "holds no pictures" in str(empty.exception)
    for name, content in {"b.JPG": photo("807"), "a.jpg": photo("42"), "._a.jpg": b"", "notes.txt": b""}.items():
        (tmp_path / name).write_bytes(content)
    result = CliRunner().invoke(app, ["read", str(tmp_path), "--json"])
    assert [each["text"] for each in json.loads(result.stdout)["images"]] == ["42", "807"]


def test_out_writes_a_row_for_each_line(photo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "=a, 数.jpg").write_bytes(photo("42\n6×8"))
    result = CliRunner().invoke(app, ["read", "=a, 数.jpg", "absent.png", "--out", "new/lines.csv", "--json"])
    assert result.exit_code == 2
    assert json.loads(result.stdout)["images"][0]["text"] == "42\n6×8"
    table = (tmp_path / "new/lines.csv").read_bytes()
    assert table.startswith(b"\xef\xbb\xbf")
    rows = [(row["file"], row["line"], row["text"]) for row in csv.DictReader(table.decode("utf-8-sig").splitlines())]
    assert rows == [("'=a, 数.jpg", "1", "42"), ("'=a, 数.jpg", "2", "'6×8")]
    assert CliRunner().invoke(app, ["read", "absent.png", "--out", "new/lines.csv"]).exit_code == 2
    assert (tmp_path / "new/lines.csv").read_bytes() == table


def test_out_never_replaces_a_photo(tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"photo")
    result = CliRunner().invoke(app, ["read", "--out", str(tmp_path / "a.jpg"), str(tmp_path / "b.jpg")])
    assert "must end in .csv" in str(result.exception)
    assert (tmp_path / "a.jpg").read_bytes() == b"photo"


@pytest.mark.parametrize(
    ("texts", "prefix"),
    [
        (["0", "42", "-3.50", "0.25"], ""),
        (["=3+4", "+49", "-3+4", "12/03", "1-2", "9:30", "007", "(12)", "50%", "1,234", "4111111111111111"], "'"),
    ],
)
def test_a_spreadsheet_gets_plain_numbers_as_numbers_and_the_rest_as_text(texts, prefix):
    lines = [TextLine([Character(each, Box(0, 0, 1, 1), 0.9, False, None, {}) for each in text]) for text in texts]
    rows = list(csv.DictReader(to_csv([("caf\udce9.jpg", lines)]).encode().decode().splitlines()))
    assert [row["text"] for row in rows] == [prefix + text for text in texts]


def test_explanations_keep_namesakes_apart_and_labels_as_text(photo, digits, tmp_path):
    labels = [f"<${label}$" for label in digits.train.labels]
    gn.fit("mlp", gn.Dataset.from_arrays(digits.train.inputs, labels), steps=300).save(tmp_path / "own.safetensors")
    (tmp_path / "p.jpg").write_bytes(photo("0"))
    (tmp_path / "p.jpeg").write_bytes(photo(" "))
    arguments = [tmp_path / "p.jpg", tmp_path / "p.jpeg", "--explain", tmp_path / "why", "--single", "--model"]
    result = CliRunner().invoke(app, ["read", *map(str, arguments), str(tmp_path / "own.safetensors")])
    assert result.exit_code == 0, result.output
    assert "p.jpeg: (no digit)" in result.stdout
    first, second = (ElementTree.parse(tmp_path / "why" / f"{number}-p.svg").getroot() for number in (1, 2))
    assert "<$0$" in "".join(first.itertext())
    assert len(first.findall(".//{*}image")) == 3
    assert "No digit" in "".join(second.itertext())
