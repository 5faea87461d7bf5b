"""The `unida` command, and how it reports a mistake."""

import io
import logging
import os
import sys

import typer

from unida.cli import adapting, benchmarking, deploying, describing, evaluating, labelling, review
from unida.cli.printing import LogLines, complain
from unida.errors import UnidaError
from unida.progress import speaks

app = typer.Typer(
    help='Give each image of a new domain one of your classes, or "unknown".',
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command()(adapting.adapt)
app.command()(adapting.predict)
app.command()(review.review)
app.command()(labelling.suggest)
app.command()(labelling.update)
app.command()(labelling.accept)
app.command()(evaluating.evaluate)
app.command()(deploying.sort)
app.command()(deploying.export)
app.command()(benchmarking.benchmark)
app.command()(describing.methods)
app.command()(describing.cache)
app.command()(adapting.demo)


@app.callback()
def share_or_leave(context: typer.Context) -> None:
    # Under torchrun, the other commands are the first process's alone.
    if not speaks() and context.invoked_subcommand not in ("adapt", "predict"):
        raise typer.Exit


def main(may_share: bool = False) -> None:
    if not may_share:  # one process of some other job may have called the command, and passed this on
        os.environ.pop("TORCHELASTIC_RUN_ID", None)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a class name may be outside the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("unida")
    log.handlers, log.propagate = [LogLines()], False
    log.setLevel(logging.INFO if speaks() else logging.ERROR)
    try:
        app(prog_name="unida")
    except UnidaError as error:
        complain(str(error))
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    sys.exit(1)
