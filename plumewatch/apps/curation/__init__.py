"""Turns verdicts and curators' work into labels."""
