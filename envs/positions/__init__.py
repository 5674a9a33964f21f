"""JSON to views and back: positions, and whole games' records."""
