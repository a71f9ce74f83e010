"""Looks after an installation: status, diagnostics, metrics, retention and backups."""
