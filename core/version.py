"""Which release this is, for files and results to name. A test holds pyproject.toml to it."""

__version__ = "0.4.0"
