"""Servers and helpers shared by the tests."""
