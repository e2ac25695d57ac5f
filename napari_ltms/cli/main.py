"""The `ltms` command. Each command imports what it needs when it runs, so help comes at once."""

import io
import logging
import signal
import sys
import warnings
from collections.abc import Sequence

import typer

from napari_ltms.cli import automatic, files, identities, measures, repair, training, window
from napari_ltms.errors import describe_error

app = typer.Typer(
    help="Masks of what moves in a video, with no prompts or labels.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(automatic.segment)
app.command()(automatic.link)
app.command()(identities.doubts)
app.command()(identities.accept)
app.command()(identities.swap)
app.command()(identities.join)
app.command()(identities.split)
app.command()(identities.mother)
app.command()(automatic.refine)
app.command()(automatic.propagate)
app.command()(measures.calibrate)
app.command()(measures.zones)
app.command()(measures.study)
app.command()(measures.batch)
app.command()(files.export)
app.command("import")(files.import_masks)
app.command()(files.evaluate)
app.command()(training.train)
app.command()(files.relink)
app.command()(repair.repair)
app.command()(files.cache)
app.command()(window.view)
app.command()(window.demo)

INTERRUPTED = 128 + signal.SIGINT


def run(arguments: Sequence[str] | None) -> int:
    """Run a command and return its exit status. Any failure is one line on standard error."""
    try:
        status = app(arguments, prog_name="ltms", standalone_mode=False) or 0
    except typer.TyperException as error:
        status, cause = error.exit_code, " ".join(error.format_message().split())
    except Exception as error:
        status, cause = 1, describe_error(error)
    else:
        if status != INTERRUPTED:
            return int(status)
        cause = "Interrupted. Run the same command again to go on."
    print(f"ltms: {cause}", file=sys.stderr)
    return int(status)


def main() -> None:
    # A job scheduler's SIGTERM then cleans up as Ctrl+C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # tifffile logs about a damaged file before our own line says the same.
    logging.getLogger("tifffile").disabled = True
    warnings.formatwarning = lambda message, *_, **__: f"ltms: {message}\n"
    # Redirected on Windows, the output has an encoding that lacks the letters of many file names.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Typer expands *.mp4, which Windows' shells do not, only when it reads the arguments itself.
    sys.exit(run(None if sys.argv[1:] else ["--help"]))
