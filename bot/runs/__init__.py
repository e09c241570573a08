"""The server's side of running repros: the queue, the runners, their routes, and the operator's page."""
