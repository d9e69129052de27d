"""Image classifiers: attacks, mutations, coverage and fuzzing."""
