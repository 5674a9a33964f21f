"""Our own networks in compiled code: their features for training, and all of them for play."""

from .fingerprints import fingerprint
from .layers import width_of
from .network import CompiledNetwork, features

__all__ = ["CompiledNetwork", "features", "fingerprint", "width_of"]
