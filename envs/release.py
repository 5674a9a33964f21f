"""Which release this is, for files and results to name."""

import importlib.metadata

__version__ = importlib.metadata.version("parlour")
