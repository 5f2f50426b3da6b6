"""What the council remembers: making memories, their heat, and finding the relevant ones."""
