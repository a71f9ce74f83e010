"""Each kind of model: its networks, and a task that gives their batches and loss."""
