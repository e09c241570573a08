"""The one reader of English: sentences, negation, and whether something is said to work or to fail."""
