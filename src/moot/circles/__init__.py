"""Fire Circles for research code: an evaluator, and storage that can be replaced."""
