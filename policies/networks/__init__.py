"""The counting networks in compiled code: their features for training, and inference for play."""

from .fingerprints import fingerprint
from .layers import width_of
from .network import CompiledNetwork, features

__all__ = ["CompiledNetwork", "features", "fingerprint", "width_of"]
