"""What leaves the server: messages from the outbox, the feed of fires, and clips."""
