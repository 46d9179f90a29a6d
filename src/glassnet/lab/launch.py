"""Starts the lab on a thread of its own, and shows it in a browser or in a notebook's cell."""

import errno
import os
import secrets
import socket
import sys
import threading
import webbrowser
from pathlib import Path
from typing import Any

import uvicorn

from glassnet.data.dataset import Dataset
from glassnet.display import is_in_notebook
from glassnet.errors import InputError
from glassnet.lab.app import application
from glassnet.lab.opening import opened
from glassnet.lab.session import LabSession
from glassnet.model.model import Model
from glassnet.model.registry import Plugins
from glassnet.training.run import Run

USUAL_PORT = 8728


class Lab:
    """A lab that is being served at `url`, until `close` is called or the program ends."""

    def __init__(self, session: LabSession, listener: socket.socket, token: str) -> None:
        self.port = listener.getsockname()[1]
        self.path = f"/{token}/" if token else "/"
        self.url = f"http://127.0.0.1:{self.port}{self.path}"
        self._session = session
        config = uvicorn.Config(
            application(session, token),
            log_config=None,
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), name="glassnet lab", daemon=True)
        self._thread.start()

    def __repr__(self) -> str:
        return f"Lab(on port {self.port})"

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def data_summary(self) -> list[str]:
        """What is predicted, and how the first run's data was read."""
        return next(iter(self._session.contexts().values())).data_summary

    def wait(self) -> None:
        """Blocks until Ctrl-C."""
        while self._thread.is_alive():
            self._thread.join(0.5)  # Windows delivers Ctrl-C only between waits.

    def close(self) -> None:
        self._server.should_exit = True
        self._session.close()
        self._thread.join()


def open_lab(
    *runs: Run | Model | str | Path,
    data: Dataset | str | Path | None = None,
    port: int | None = None,
    browser: bool = True,
    proxy: str | None = None,
    plugins: Plugins = (),
    height: int = 820,
    **reading: Any,
) -> Lab:
    """Shows these runs or models, or with none trains a network on `data`. It returns at once.

    In a notebook the lab appears in the cell, `height` pixels tall, and elsewhere in a browser. `proxy` is the address
    at which a notebook's server passes requests on to a port, such as "/proxy/{port}/". `reading` is as for
    `load_dataset`, such as `label="disease"`. A run's data is otherwise read with the run's own settings.
    """
    session, in_notebook = opened(runs, data, reading, tuple(plugins)), is_in_notebook()
    lab = Lab(session, _listener(port), secrets.token_urlsafe(24) if in_notebook or proxy else "")
    if browser and in_notebook:
        _show_in_cell(lab, proxy, height)
    elif browser:
        threading.Thread(target=webbrowser.open, args=(lab.url,), daemon=True).start()  # Some browsers block.
    return lab


def _listener(port: int | None) -> socket.socket:
    if port is not None and not (isinstance(port, int) and 0 <= port <= 65535):
        raise InputError(f"The port is a whole number up to 65535, not {port!r}.")
    try:
        listener = socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listener(0)
        reason = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({os.strerror(error.errno or 0)})"
        raise InputError(f"Port {port} {reason}. Choose another --port, or leave it out to get a free one.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each answer would wait 40 ms for its headers.
    return listener


def _show_in_cell(lab: Lab, proxy: str | None, height: int) -> None:
    colab: Any = sys.modules.get("google.colab")
    if colab and not proxy:
        colab.output.serve_kernel_port_as_iframe(lab.port, path=lab.path, height=str(height))
        return
    from IPython.display import IFrame, display

    if not proxy and (hub := os.environ.get("JUPYTERHUB_SERVICE_PREFIX")):
        proxy = hub + "proxy/{port}/"
    address = proxy.replace("{port}", str(lab.port)).rstrip("/") + lab.path if proxy else lab.url
    display(IFrame(address, "100%", height))
