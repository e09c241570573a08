"""What the operator sees: the pages under /operator/, and /metrics."""
