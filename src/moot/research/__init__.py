"""Research: when it starts, what may leave, and the backends that do it."""
