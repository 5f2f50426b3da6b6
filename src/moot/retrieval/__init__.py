"""Splitting text into passages, and ranking them by words and by meaning."""
