"""Pure functions from ballots to results. Nothing here calls a model or touches a file."""
