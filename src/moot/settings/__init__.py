"""What users configure, and where Moot finds it."""
