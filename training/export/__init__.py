"""From a torch module to a policy file."""

from .exporter import without_compile
from .writing import check_export, export

__all__ = ["check_export", "export", "without_compile"]
