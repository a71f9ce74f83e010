"""Errors, storage, locks, the lease and the task queue. It imports nothing else of Plumewatch."""
