"""`unida review`."""

import contextlib
import sys
import threading
import webbrowser
from typing import Annotated

from typer import Option

from unida.cli import options


def review(
    run: options.Run,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="[default: any free one]", show_default=False)] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Label a run's images in the browser, while the model learns."""
    from unida.web.review.server import listen, make_server
    from unida.web.review.session import Session

    with listen(port) as listener:
        print(f"Reading {run}…", file=sys.stderr)  # a large run takes a while
        server, address = make_server(Session(run), listener)
        print(f"Open {address}\nEach label is saved as you give it. Press Ctrl+C to stop.", flush=True)
        if not no_browser:  # a text browser would not return until the server had answered
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        with contextlib.suppress(KeyboardInterrupt):
            server.run([listener])
