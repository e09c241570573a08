"""Shrinks a script while a callback says that it still fails. No I/O."""
