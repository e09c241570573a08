"""Programs that run in the sandbox, on the environment's own Python: 3.7 or later, standard library only."""
