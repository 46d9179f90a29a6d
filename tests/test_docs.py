import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page):
    """Each Python block, and the source file that the comment above it says that it quotes."""
    return re.findall(r"(?:<!-- quotes (\S+) -->\n)?```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if any(not file for file, _ in blocks(page))])
def test_examples_run(name, python, tmp_path):
    if name == "exchange.md":
        pytest.importorskip("onnxruntime")
    (tmp_path / "page.py").write_text("\n".join(code for file, code in blocks(PAGES[name]) if not file), "utf-8")
    done = python("-W", "error::UserWarning", "page.py")
    assert done.returncode == 0, done.stderr


def test_quoted_lines_are_in_the_source():
    quotes = [(file, code) for page in PAGES.values() for file, code in blocks(page) if file]
    assert quotes
    for file, code in quotes:
        source = {line.strip() for line in (ROOT / "src" / "glassnet" / file).read_text("utf-8").splitlines()}
        assert {line.strip() for line in code.splitlines()} - source == set(), file


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", PAGES[name].read_text("utf-8"))
    assert [target for target in targets if not (PAGES[name].parent / target).exists()] == []
