"""What the reporter saw, and what they expected."""
