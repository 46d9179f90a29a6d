import json
from xml.etree import ElementTree

from click.testing import CliRunner

import glassnet as gn
from glassnet.cli import app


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
