"""glassnet lab"""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from glassnet.cli.common import plugin_option, say
from glassnet.cli.data import data_options, take_data_keys


@click.command()
@click.argument("runs", nargs=-1, metavar="[RUN]...", type=click.Path(path_type=Path))
@click.option("--data", metavar="DATA", help="What to train on with no RUN, or where a run's data is now.")
@data_options()
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="By default 8728, or else any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@plugin_option
def lab(
    runs: tuple[Path, ...], data: str | None, port: int | None, no_browser: bool, plugins: tuple[str, ...], **flags: Any
) -> None:
    """Open runs in the browser, and look inside them. With no RUN, train one there."""
    from glassnet.lab.launch import open_lab

    with (
        open_lab(
            *runs, data=data, port=port, browser=not no_browser, plugins=plugins, **take_data_keys(flags)
        ) as opened,
        suppress(KeyboardInterrupt),
    ):
        print(opened.url, flush=True)
        for line in [] if runs else opened.data_summary():
            say(line)
        say("The lab is open at that address. Ctrl-C closes it.")
        opened.wait()
