"""The App's background work, and the scheduler that queues it."""
