"""Results for a terminal. Each view is a module with `draw(screen, value)`."""
