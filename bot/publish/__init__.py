"""A report in, the fewest writes that make an issue show it out."""
