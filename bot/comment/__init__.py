"""The comment: one screen of answer, with the rest folded away."""
