"""Pure functions from text to figures, claims and conflicts. Nothing here calls a model."""
