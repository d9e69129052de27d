"""Comparing attack runs on the same rows: reading them, testing each pair, and saying what was found."""
