"""Reading what users attach, and keeping secrets out of it."""
