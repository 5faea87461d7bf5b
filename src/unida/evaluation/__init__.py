"""Scoring predictions against a truth. Nothing that trains may import this."""
