"""Rules for who is told what, and an outbox that keeps trying."""
