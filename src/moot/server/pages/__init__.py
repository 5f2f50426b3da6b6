"""The web page."""

from fastapi import FastAPI


def install(app: FastAPI) -> None:
    """Add the page's routes. `app.state.service` is the `Service`."""
