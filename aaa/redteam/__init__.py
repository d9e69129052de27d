"""The safety benchmark for language models: prompts, replies, verdicts and scores."""
