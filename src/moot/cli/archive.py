"""The commands that copy the ledger out and back."""

from typing import Annotated

from typer import Argument, Option

from moot.cli.options import Reporting
from moot.records.text import plural

_PLACE = "A folder, s3://BUCKET/PATH or gs://BUCKET/PATH."


def export(
    shared: Reporting,
    dest: Annotated[str, Argument(metavar="DEST", help=_PLACE)],
    gzip: Annotated[bool, Option("--gzip", help="Compress every file.")] = False,
) -> None:
    """Write the ledger to an archive of JSON files. Run again, it brings that up to date."""
    done = shared.council().export(dest, gzip=gzip)
    said = f"Exported {plural(done.events, 'event')} ({done.added:,} new) to {done.location}"
    shared.done(done.model_dump(), f"{said}\nhead {done.head}")


def import_(shared: Reporting, src: Annotated[str, Argument(metavar="SRC", help=_PLACE)]) -> None:
    """Restore an archive: all of it, or nothing."""
    done = shared.council().import_archive(src)
    said = f"Imported {plural(done.added, 'event')} from {done.location}\nhead {done.head}"
    nothing = f"Nothing to import: the ledger already has all that is in {done.location}"
    shared.done(done.model_dump(), said if done.added else nothing)
