"""Writes the messages that wait in the outbox, and sends them."""
