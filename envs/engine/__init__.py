"""Compiled machinery that names no game. Not a public interface."""
