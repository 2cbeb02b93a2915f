"""Find, identify, landmark, label and track an object from one example."""

import lazy_loader

__version__ = "0.1.0"

# The public names are listed in __init__.pyi and imported on first use, which keeps start-up quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
