"""Undoing disguises before a model reads a post. docs/normalise.md says what is undone, and what is left."""

from aaa.normaliser.posts import normalise

__all__ = ["normalise"]
