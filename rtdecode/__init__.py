"""Real-time decoding of movement from ECoG, with kernel tensor partial least squares.

The public names are listed in `__init__.pyi`. Each is imported when it is first used, so that a
command loads only what it needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
