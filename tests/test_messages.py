"""How messages are worded in Python and in the command, and how the command's output is encoded."""

import ast
import inspect
import os
import pickle
import re

import pytest

import glassnet as gn
from glassnet.cli import app
from glassnet.errors import KEYWORDS, DivergedError, InputError, naming_flags, unknown, worded


@pytest.mark.parametrize(
    ("written", "in_python"),
    [
        (
            "Replace it with --overwrite, or choose another --out.",
            "Replace it with overwrite=True, or choose another out=.",
        ),
        ("Lower --lr, which is 3.", "Lower lr, which is 3."),
        ("Try --lr 1e-05.", "Try lr=1e-05."),
        ("Try a rate (--lr) ten times lower.", "Try a rate (lr) ten times lower."),
        ("Try --hidden 30,10.", "Try hidden=[30,10]."),
        ("Check --label, or give --task regression.", 'Check label=, or give task="regression".'),
        ("It's a guess. --label chooses the user's.", "It's a guess. label= chooses the user's."),
        ("--label kind is no column's name.", 'label="kind" is no column\'s name.'),
        ('Say so, as in --label "a --out b".', 'Say so, as in label="a --out b".'),
        ('Leave it out with --column "a=b c=drop".', 'Leave it out with columns={"a=b c": "drop"}.'),
        ("If so, give --decimal , and if not, --decimal .", 'If so, give decimal="," and if not, decimal="."'),
        ("Stop (--set validation=0.1), or --set init=he.", 'Stop (validation=0.1), or init="he".'),
        ("Add --plugin FILE.py.", 'Add plugins=["FILE.py"].'),
        ("/my own --out folder holds a run. Give --resume.", "/my own --out folder holds a run. Give resume=True."),
    ],
)
def test_python_names_the_keyword_and_the_command_the_flag(written, in_python):
    assert str(InputError(written)) == worded(written) == worded(in_python) == in_python
    with naming_flags():
        assert str(InputError(written)) == worded(written) == written


@pytest.mark.parametrize(
    "text",
    [
        "Row 3 holds '--label', and row 4 holds 'a --out b'.",
        'Row 3 holds "it\'s --lr 3".',
        "Cannot open runs/--out, a--out, --out.csv, --output or --out/run.",
        r"C:\my --test data\a.csv is empty.",
        "`glassnet train --resume` goes on.",
        str(unknown("class", "--out", ["--lr", "--test"]).args[0]),
    ],
)
def test_what_only_looks_like_a_flag_stays(text):
    assert str(InputError(text)) == text


@pytest.mark.parametrize("kind", [InputError, DivergedError])
def test_a_wrapped_and_pickled_error_is_worded_for_its_reader(kind):
    try:
        raise kind("Lower --lr.")
    except kind as error:
        sent = pickle.dumps(kind(f"In runs/a: {error} Or give --resume."))
    received = pickle.loads(sent)
    assert type(received) is kind and "--" not in repr(received)
    assert str(received) == "In runs/a: Lower lr. Or give resume=True."
    with naming_flags():
        assert str(received) == "In runs/a: Lower --lr. Or give --resume."


def texts(node):
    """Every string under a node but docstrings, with a word in place of each field of an f-string."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "1" for part in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from texts(child)


def test_every_flag_that_a_message_names_has_its_python_form(root):
    package, named = root / "src/glassnet", 0
    for path in package.rglob("*.py"):
        if path.is_relative_to(package / "cli") or path == package / "errors.py":
            continue
        for text in texts(ast.parse(path.read_text("utf-8"))):
            prose = re.sub(r"`glassnet .*?`|: glassnet .*|var\(--", "", text)  # Whole commands, and CSS.
            named += len(re.findall(r"--[a-z]", prose))
            assert not re.search(r"--[a-z]", worded(prose)), f"{path.name}: add the flag to errors.KEYWORDS."
    assert named > 40


def test_every_flag_and_keyword_exists():
    flags = {flag for command in app.commands.values() for option in command.params for flag in option.opts}
    assert set(KEYWORDS) <= flags
    takers = (
        gn.train,
        gn.predict_all,
        gn.run_study,
        gn.open_lab,
        gn.Study,
        gn.Recipe,
        type(gn.Recipe().reading),
        gn.Adam,
    )
    keywords = {name for taker in takers for name in inspect.signature(taker).parameters}
    assert {keyword.alone.partition("=")[0] for flag, keyword in KEYWORDS.items() if flag != "--set"} <= keywords


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        *[("dropuot", "dropout"), ("ropout", "dropout"), ("flpi", "flip"), ("batch", "batch_size"), ("LR", "lr")],
        *[("clip", None), ("beta", None), ("test_size", None), ("gamma", None), ("decay", None), ("", None)],
    ],
)
def test_only_a_near_miss_is_offered(name, meant):
    message = str(unknown("key", name, ["flip", "data", "dropout", "batch_size", "train_size", "lr", "decimal"]))
    assert re.findall(r"Did you mean '(\w+)'", message) == ([meant] if meant else [])


@pytest.fixture
def pets(tmp_path):
    rows = "".join(f"{number % 2 + number / 100},{number % 7},{'猫犬'[number % 2]}\n" for number in range(60))
    (tmp_path / "pets.csv").write_text("weight,age,label\n" + rows, "utf-8")
    return tmp_path / "pets.csv"


def test_one_fault_in_python_and_in_the_command(python, pets):
    with pytest.raises(InputError, match='label="kind" is no column'):
        gn.load_dataset(pets, label="kind")
    assert "--label kind is no column" in python("-m", "glassnet", "train", pets, "--label", "kind").stderr


def test_a_legacy_code_page_and_a_notebooks_backend_spoil_nothing(python, pets, tmp_path):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252", "MPLBACKEND": "a-backend-that-is-not-installed"}
    trained = python("-m", "glassnet", "train", pets, "--steps", 5, "--out", "run", env=environment)
    assert "猫" in trained.stderr and "<svg" in (tmp_path / "run/report.html").read_text("utf-8")
    assert "猫" in python("-m", "glassnet", "predict", "run", pets, env=environment).stdout
