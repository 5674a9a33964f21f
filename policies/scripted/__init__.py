"""Bots that follow rules of thumb."""
