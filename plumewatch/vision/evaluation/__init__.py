"""Replays labelled footage, and measures how a model did."""
