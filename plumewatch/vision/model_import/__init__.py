"""Brings in models that were made elsewhere. Nothing here runs code from their files."""
