import json
import shutil
import signal
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx
import pytest

import glassnet as gn
from glassnet.cli import app
from glassnet.lab import launch


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"X-Forwarded-Host": "other.example"},
    ],
)
def test_a_foreign_host_or_origin_is_refused(serve, table_run, headers):
    lab = serve(table_run)
    assert lab.http.post("api/train/start", json={"run": 1}, headers=headers).status_code == 403
    assert lab.http.get("", headers=headers).status_code == 403
    assert lab.http.post("api/train/watch", json={}, headers={"Origin": lab.url[:-1]}).json() == {"id": None}


def test_it_listens_on_loopback_and_serves_only_its_own_files(serve, table_run):
    with launch._listener(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"
    lab = serve(table_run)
    assert lab.http.get("main.js").headers["content-type"].startswith("text/javascript")
    assert [lab.http.get(path).status_code for path in ("app.py", "%2e%2e/app.py", "views")] == [404] * 3
    assert "whole number" in lab.refusal("draw/look", run=str(table_run.folder))


def test_bad_requests_get_a_reason(serve, table_run):
    lab = serve(table_run)
    assert lab.http.post("api/draw/photo", content=bytes(29 << 20)).status_code == 413
    assert "JSON" in lab.http.post("api/runs", content=b"[" * 100_000).json()["error"]
    assert "3 numbers" in lab.refusal("draw/look", sample={"values": [1, "a", 3]})
    assert "categories" in lab.refusal("draw/look", sample={"values": [1, 99, 3]})
    assert "not images" in lab.refusal("draw/photo", photo="")
    assert "needs pixels" in lab.refusal("stress/score", epsilon=0.1)


def test_data_is_read_with_the_given_settings_and_a_runs_own(
    serve, people, regression_run, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(launch.Lab, "wait", lambda lab: None)
    flags = ["--label", "age", "--task", "regression", "--column", "income=drop", "--port", "0", "--no-browser"]
    app(["lab", "--data", str(people), *flags], standalone_mode=False)
    said = capsys.readouterr().err
    assert "predict age" in said and "income" in said
    moved = shutil.copy(people, tmp_path / "moved.csv")
    for run in (regression_run.folder, regression_run):
        assert serve(run, data=moved)("units/score")["score"] == pytest.approx(regression_run.results["test_r2"])
    with pytest.raises(gn.InputError, match="read already"):
        serve(data=regression_run.dataset, label="age")


def test_runs_have_different_names(serve, table_run, tmp_path):
    copies = [shutil.copytree(table_run.folder, tmp_path / name) for name in ("a/x/run", "b/x/run", "y/run")]
    names = [run["name"] for run in serve(*copies, table_run, table_run)("runs")["runs"]]
    assert names == ["a/x/run", "b/x/run", "y/run", "a&amp;b", "a&amp;b (2)"]


def test_a_busy_port_is_named_or_passed_over(serve, table_run, monkeypatch):
    port = serve(table_run).lab.port
    with pytest.raises(gn.InputError, match=f"Port {port} is in use"):
        serve(table_run, port=port)
    monkeypatch.setattr(launch, "USUAL_PORT", port)
    assert serve(table_run, port=None).lab.port != port


def test_what_cannot_be_shown_is_refused(serve, table_run, people):
    with pytest.raises(gn.InputError, match="not a run folder"):
        serve("nowhere")
    with pytest.raises(gn.InputError, match="Name its data"):
        serve(table_run.model)
    with pytest.raises(gn.DivergedError):
        gn.train(people, "relu-100", out="wild", lr=1e6, label="age", task="regression")
    with pytest.raises(gn.InputError, match="diverged"):
        serve("wild")


@pytest.mark.skipif(sys.platform == "win32", reason="It sends Ctrl-C as a signal.")
def test_the_command_prints_its_address_and_ends_quietly(table_run):
    command = [sys.executable, "-m", "glassnet", "lab", table_run.folder, "--port", "0", "--no-browser"]

    def hear_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell's background job would ignore it.

    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=hear_ctrl_c) as process:
        try:
            url = process.stdout.readline().decode().strip()
            query = {"run": 1, "steps": 200_000, "pace": 10}
            assert httpx.post(f"{url}api/train/start", json=query, trust_env=False, timeout=300).status_code == 200
        finally:
            process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 0


def test_a_page_that_leaves_in_mid_request_does_no_harm(serve, table_run, caplog):
    lab = serve(table_run)
    with socket.create_connection(("127.0.0.1", lab.lab.port)) as connection:
        connection.sendall(b"POST /api/runs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n{")
    assert lab("runs")["runs"] and not caplog.records


def test_a_score_that_nobody_awaits_is_dropped(serve, table_run, monkeypatch):
    lab, begun, release, asked = serve(table_run), threading.Event(), threading.Event(), []

    def slow_score(context, query, test):
        asked.append(query.whole("prune", 0, 100))
        begun.set()
        release.wait(60)
        return {}

    monkeypatch.setattr("glassnet.lab.views.units._score", slow_score)
    for prune in (1, 2):
        with pytest.raises(httpx.ReadTimeout):
            lab.http.post("api/units/score", json={"run": 1, "prune": prune}, timeout=httpx.Timeout(60, read=0.05))
        assert begun.wait(60)
    lab("runs")  # By now, the server has seen both leave.
    release.set()
    lab("units/score", prune=3)
    assert asked == [1, 3]


@pytest.fixture
def notebook(monkeypatch):
    """Stands in for IPython in a kernel, and gives the frames that are displayed."""
    shown = []
    monkeypatch.delenv("JUPYTERHUB_SERVICE_PREFIX", raising=False)
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=None)))
    display = SimpleNamespace(IFrame=lambda address, *size: address, display=shown.append)
    monkeypatch.setitem(sys.modules, "IPython.display", display)
    return shown


def test_each_kind_of_notebook_gets_an_address_with_a_new_token(serve, table_run, notebook, monkeypatch):
    local = serve(table_run, browser=True).lab
    monkeypatch.setenv("JUPYTERHUB_SERVICE_PREFIX", "/user/a/")
    hub = serve(table_run, browser=True).lab
    output = SimpleNamespace(serve_kernel_port_as_iframe=lambda port, path, height: notebook.append((port, path)))
    monkeypatch.setitem(sys.modules, "google.colab", SimpleNamespace(output=output))
    colab = serve(table_run, browser=True).lab
    assert notebook == [local.url, f"/user/a/proxy/{hub.port}{hub.path}", (colab.port, colab.path)]
    assert len({local.path, hub.path, colab.path}) == 3 and len(local.path) > 30


@pytest.fixture
def proxy():
    """Gives the address of a proxy on loopback that passes /proxy/PORT/... on to one lab, under a foreign name."""
    servers = []

    def start(port):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if not self.path.startswith(prefix := f"/proxy/{port}/"):
                    return self.send_error(404)
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                headers = {"Host": "notebook.example", "Origin": "https://notebook.example"}
                url = f"http://127.0.0.1:{port}/{self.path.removeprefix(prefix)}"
                answer = client.request(self.command, url, content=body, headers=headers)
                self.send_response(answer.status_code)
                for name, value in answer.headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(answer.content)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.02,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    client = httpx.Client(trust_env=False, timeout=300)
    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
    client.close()


def test_a_proxy_is_admitted_only_with_the_token(serve, table_run, proxy):
    def status(lab, path):
        url = f"{proxy(lab.port)}/proxy/{lab.port}{path}api/runs"
        return httpx.post(url, content=json.dumps({}), trust_env=False).status_code

    plain, shared = serve(table_run).lab, serve(table_run, proxy="/proxy/{port}/").lab
    assert status(shared, shared.path) == 200
    assert [status(plain, "/"), status(shared, "/"), status(shared, shared.path[:-2] + "/")] == [403] * 3


def test_the_page_works_in_a_frame_behind_a_proxy(serve, table_run, notebook, proxy, tab):
    from playwright.sync_api import expect

    lab = serve(table_run, proxy="/proxy/{port}/", browser=True).lab
    page = tab(f"{proxy(lab.port)}/notebook")
    page.set_content(f'<iframe src="{notebook[0]}" width="1000" height="700"></iframe>')
    said = table_run.model.predict(table_run.dataset.test.inputs[0])[0]
    expect(page.frame_locator("iframe").locator(".said strong")).to_have_text(said)
