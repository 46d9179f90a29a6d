"""The `glassnet` command. Each command's module imports the library only when it runs, so that --help is quick."""

import atexit
import gc
import importlib
import io
import logging
import os
import pkgutil
import sys
import warnings

import click

from glassnet.cli import commands
from glassnet.cli.common import say
from glassnet.errors import DivergedError, InputError, naming_flags


class _Group(click.Group):
    def invoke(self, context: click.Context) -> object:
        try:
            return super().invoke(context)
        except KeyboardInterrupt:  # click would exit with 1, which stands for a run that diverged.
            say("\nStopped.")
            sys.exit(130)


@click.group(
    cls=_Group,
    commands=[
        getattr(importlib.import_module(f"{commands.__name__}.{module.name}"), module.name)
        for module in pkgutil.iter_modules(commands.__path__)
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(package_name="glassnet")
def app() -> None:
    """Train, stress and look inside neural networks."""


class _CompileNotice(logging.Handler):
    said = False

    def emit(self, record: logging.LogRecord) -> None:
        if not self.said:
            say("Compiling for this CPU. Later runs load the result.")
        self.said = True


def _put_off_collecting_garbage() -> None:
    """Imports make many objects and no garbage. Searching them, then and at exit, is a quarter of a short command."""
    usual = gc.get_threshold()
    gc.callbacks.append(lambda *_: gc.set_threshold(*usual))  # From the first collection on.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _write_utf8() -> None:
    """A redirected stream would otherwise take the system's code page, which on Windows lacks most scripts."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")


@naming_flags()
def main() -> None:
    _put_off_collecting_garbage()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # glassnet's own threads have the cores.
    os.environ["MPLBACKEND"] = "agg"  # Figures only go to files. A notebook exports a backend that may be missing here.
    _write_utf8()
    warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
    compiling = logging.getLogger("glassnet.compiling")
    compiling.setLevel(logging.INFO)
    compiling.addHandler(_CompileNotice())
    try:
        app(prog_name="glassnet")
    except (InputError, DivergedError) as error:
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        say(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
        sys.exit(2)
    except MemoryError:
        say("Error: out of memory. Try a smaller network or --batch-size.")
        sys.exit(2)
