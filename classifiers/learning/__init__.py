"""Labels and duplicates, learned from one repository's history."""
