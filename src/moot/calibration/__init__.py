"""Fitting, from known outcomes, whom to believe and how far."""
