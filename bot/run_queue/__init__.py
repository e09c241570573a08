"""The server's side of running repros: the queue, its leases, the runners' routes and their tokens."""
