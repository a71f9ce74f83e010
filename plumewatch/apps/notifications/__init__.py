"""Rules for who is told what, and the outbox."""
