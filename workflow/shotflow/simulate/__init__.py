"""Seeded simulators that write raw shot files."""
