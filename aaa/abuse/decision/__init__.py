"""From scores to a decision: paired tests, the regression gate, verdicts and advice."""
