"""Every view that the lab offers, in Firefox and inside JupyterLab, and for the larger kinds of network."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time

import pytest

import glassnet as gn

pytestmark = pytest.mark.slow
expect = pytest.importorskip("playwright.sync_api").expect

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


@pytest.fixture
def firefox(tmp_path):
    """Playwright drives only its own build of Firefox, so this is Mozilla's driver."""
    driver = pytest.importorskip("marionette_driver.marionette")
    if not FIREFOX:
        pytest.skip("It needs firefox-esr or firefox on PATH.")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    firefox = driver.Marionette(bin=FIREFOX, port=port, headless=True, gecko_log=str(tmp_path / "firefox.log"))
    try:
        firefox.start_session()
        firefox.timeout.implicit = 60  # Seconds for which it waits for an element.
        yield firefox
    finally:
        firefox.cleanup()


def test_every_view_opens_in_firefox(serve, firefox, dense_run, table_run, digits, gpt):
    autoencoder = gn.train(digits.for_task("reconstruct"), hidden=8, steps=2)
    for run in (dense_run, table_run, autoencoder, gpt()):
        lab = serve(run)
        firefox.navigate(lab.url)
        for name in lab("runs")["runs"][0]["views"]:
            firefox.find_element("css selector", f"nav a[data-key='{name}']").click()
            firefox.find_element("css selector", f"main.{name}:has(canvas, .bar, input, textarea)")
            firefox.find_element("css selector", "main:not(:has([aria-busy=true]))")
            assert firefox.find_element("css selector", "#trouble").get_property("textContent") == "", name


@pytest.fixture
def jupyterlab(tmp_path):
    """The address of a JupyterLab on loopback, which serves the test's folder and has settings of its own."""
    pytest.importorskip("jupyterlab")
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | {name: str(tmp_path / name) for name in folders}
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    command += ["--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    command += ["--LabApp.extension_manager=readonly"]  # With these, it asks nothing of the internet.
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as server:
        try:
            while not (files := [path for path in tmp_path.glob("*/jpserver-*.json") if path.stat().st_size]):
                assert server.poll() is None
                time.sleep(0.2)
            found = json.loads(files[0].read_text())
            yield f"{found['url']}lab/tree/{{}}?token={found['token']}"
        finally:
            server.terminate()


def test_every_view_opens_in_a_cell_of_jupyterlab(jupyterlab, browser, visit_every_view, table_run, tmp_path):
    import nbformat

    cell = nbformat.v4.new_code_cell(f"import glassnet as gn\nlab = gn.open_lab({str(table_run.folder)!r}, port=0)")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), tmp_path / "lab.ipynb")
    with browser.new_context(viewport={"width": 1500, "height": 1100}) as context:
        page = context.new_page()
        page.goto(jupyterlab.format("lab.ipynb"))
        expect(page.get_by_text("| Idle")).to_be_visible(timeout=120_000)
        page.locator(".jp-Cell .cm-content").first.press("Control+Enter")
        assert len(visit_every_view(page.frame_locator(".jp-OutputArea iframe"))) >= 6


@pytest.mark.parametrize("kind", ["residual", "ensemble"])
def test_every_view_and_step_opens_for(kind, serve, tab, visit_every_view, digits, people):
    if kind == "residual":
        lab = serve(gn.train(digits, "resnet-20", steps=2, batch_size=16, eval_every=0))
    else:
        lab = serve(gn.train(people, label="label", ensemble=4, piecewise=True, hidden=[8, 8], epochs=3))
    assert len(visit_every_view(tab(lab.url))) >= 6
    for number in range(1, len(lab("follow/step")["steps"])):
        assert len(lab("follow/step", step=number)["lines"]) > 1, number  # Some working, and the result.
    for layer in lab("runs")["runs"][0]["hidden"][::5]:
        unit = lab("units/page", layer=layer["name"], output=0)["strongest"]
        assert lab("units/score", off={layer["name"]: [unit]})["count"]
