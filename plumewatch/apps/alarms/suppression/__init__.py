"""Masks, snoozes, planned burns and rejections: what keeps a known plume from ringing, and for how long."""
