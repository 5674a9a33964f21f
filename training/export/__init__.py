"""From a torch module to a policy file."""

from .writing import check_export, export

__all__ = ["check_export", "export"]
