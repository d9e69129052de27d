"""Whom a model treats worse: named groups, and the groups and classes of the user's own data."""
