"""A reproduced issue as files that stand on their own."""
