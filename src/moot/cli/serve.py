"""`moot serve`."""

from typing import Annotated

from typer import Option

from moot.cli.options import Models, Reporting
from moot.cli.output import note
from moot.errors import needs_extra


def serve(
    shared: Reporting,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="0 takes any that is free.")
    ] = 8765,
    models: Models = None,
) -> None:
    """Serve the HTTP API and the web page, and run a worker."""
    from moot.council.served import ServedCouncil

    with needs_extra("server", "Serving"):
        from moot.server import running

    running.serve(ServedCouncil(shared.config, models=models or ()), host, port, note)
