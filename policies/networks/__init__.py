"""The counting networks in compiled code: their features for training, and inference for play.

A counting network reads hand-made features that count cards. It applies the same weights to every
*unit*, such as each family, so it fits any deck. In the names of layers and features, `table` means
the facts that belong to the whole game rather than to one unit or seat.
"""

from .fingerprints import fingerprint
from .layers import width_of
from .network import CompiledNetwork, features

__all__ = ["CompiledNetwork", "features", "fingerprint", "width_of"]
