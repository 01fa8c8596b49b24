"""Learn from sparse X-ray measurements with symmetry.

Names are imported on first use, so that ``import lightning_equi`` does not wait for torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
