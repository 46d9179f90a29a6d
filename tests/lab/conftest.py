import shutil
import time

import httpx
import numpy as np
import pytest

import glassnet as gn
from glassnet.data.schema import Schema
from glassnet.data.tokenizers import Characters
from glassnet.lab.launch import open_lab
from glassnet.model.language import LanguageModel
from glassnet.tasks.text import NextToken

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
NO_BROWSER = "The lab's browser tests were skipped: they need chromium, chromium-browser or google-chrome on PATH."


def pytest_terminal_summary(terminalreporter):
    if any(NO_BROWSER in str(report.longrepr) for report in terminalreporter.stats.get("skipped", [])):
        terminalreporter.write_line(NO_BROWSER, yellow=True)


class Client:
    def __init__(self, lab):
        self.lab, self.url, self.http = lab, lab.url, httpx.Client(base_url=lab.url, trust_env=False, timeout=300)

    def __call__(self, path, **query):
        response = self.http.post(f"api/{path}", json={"run": 1} | query)
        assert response.status_code == 200, response.text
        return response.json()

    def refusal(self, path, **query):
        response = self.http.post(f"api/{path}", json={"run": 1} | query)
        assert response.status_code == 400, response.text
        return response.json()["error"]

    def until(self, is_done, path="train/watch", **query):
        for _ in range(6000):
            if is_done(found := self(path, **query)):
                return found
            time.sleep(0.02)
        raise AssertionError(found)

    def ended(self):
        return self.until(lambda found: found["state"] in ("finished", "failed"))


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Opens a lab on a free port of loopback, which saves into the test's own folder."""
    monkeypatch.chdir(tmp_path)
    clients = []

    def opened(*runs, **keys):
        clients.append(Client(open_lab(*runs, **{"port": 0, "browser": False} | keys)))
        return clients[-1]

    yield opened
    for client in clients:
        client.http.close()
        client.lab.close()


@pytest.fixture(scope="session")
def dense_run(digits, tmp_path_factory):
    return gn.train(digits, "relu-100", out=tmp_path_factory.mktemp("dense"), hidden=[24, 12], init="he", steps=300)


@pytest.fixture(scope="session")
def people(tmp_path_factory):
    """A table with a gap, and with names that would be markup if they were not kept as text."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("people") / "it's people.csv"
    lines = ["age,<b>town</b>,income,label"]
    for number in range(200):
        age, town = rng.integers(18, 80), rng.choice(["<i>north</i>", "south"])
        label = "<img src=x>" if age + rng.normal(0, 10) > 50 else "young"
        lines.append(f"{age},{town},{'' if number % 7 == 0 else round(30 * age + rng.normal(0, 200), 1)},{label}")
    path.write_text("\n".join(lines), "utf-8")
    return path


@pytest.fixture(scope="session")
def table_run(people):
    return gn.train(people, "relu-100", out=people.parent / "a&amp;b", hidden=[8], steps=200, label="label")


@pytest.fixture(scope="session")
def regression_run(people):
    return gn.train(
        people, "relu-100", out=people.parent / "ages", hidden=[8], steps=200, label="age", task="regression"
    )


@pytest.fixture(scope="session", params=["regression", "multilabel", "classification"])
def outputs_run(request, tmp_path_factory):
    """Several quantities, several yes/no labels, or two classes with one output."""
    X = np.random.default_rng(0).normal(size=(200, 4))
    labels = {"regression": X[:, :3], "multilabel": X[:, :3] > 0, "classification": X[:, 0] * X[:, 1] > 0}
    keys = {"loss": "binary-cross-entropy"} if request.param == "classification" else {}
    data, out = gn.Dataset.from_arrays(X, labels[request.param]), tmp_path_factory.mktemp(request.param)
    return gn.train(data, "relu-100", out=out, hidden=[8], steps=30, **keys)


@pytest.fixture(scope="session")
def gpt():
    """Gives a GPT of two blocks with two heads each, whose weights are all random and large enough to matter."""

    def made(norm=gn.LayerNorm, rotary=False):
        encoder = Characters("\n <>ab")
        attend = gn.Residual(norm(), gn.Attention(8, heads=2, causal=True, rotary=rotary))
        block = gn.Repeat(2, attend, gn.Residual(norm(), gn.Linear(6), gn.GELU(), gn.Linear(8)))
        ends = gn.Shared("tokens", gn.Embedding(encoder.size, 8)), gn.Shared("tokens", gn.Unembedding(encoder.size))
        network = gn.Network([ends[0], gn.Positions(), block, norm(), ends[1]], 12)
        rng = np.random.default_rng(0)
        network.parameters.update({name: rng.normal(0, 0.6, W.shape) for name, W in network.parameters.items()})
        return LanguageModel(network, NextToken(encoder.size), encoder, schema=Schema(is_text=True))

    return made


@pytest.fixture(scope="session")
def browser():
    if not CHROMIUM:
        pytest.skip(NO_BROWSER)
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=45_000)  # The first answers may have to compile.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture(scope="session")
def visit_every_view():
    """Opens each view that a page or a frame offers, waits for its answers, and gives the views' names."""
    from playwright.sync_api import expect

    def visit(page, check=lambda name: None):
        expect(page.locator("nav a").first).to_be_visible()
        names = [link.get_attribute("data-key") for link in page.locator("nav a").all()]
        for name in names:
            page.locator(f"nav a[data-key='{name}']").click()
            expect(page.locator(f"main.{name} :is(canvas, .bar, input, textarea):visible").first).to_be_visible()
            expect(page.locator("[aria-busy=true]")).to_have_count(0)
            expect(page.locator(".failed, #trouble:visible")).to_have_count(0)
            check(name)
        return names

    return visit


@pytest.fixture
def tab(browser):
    """Opens an address. The test fails if a page has an error, or asks anything of another server."""
    context, faults = browser.new_context(viewport={"width": 1366, "height": 768}), []
    context.set_default_timeout(45_000)

    def opened(url):
        page, origin = context.new_page(), "/".join(url.split("/")[:3])
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(origin) or faults.append(request.url))
        page.goto(url)
        return page

    yield opened
    context.close()
    assert faults == []
