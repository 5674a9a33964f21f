"""Checks that are too slow for pytest."""
