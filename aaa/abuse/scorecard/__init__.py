"""Scores that cannot be gamed: each change is made to both classes, and only telling them apart counts."""
