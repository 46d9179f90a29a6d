"""Train, stress and look inside neural networks.

`__init__.pyi` lists the public names. Each is imported when it is first used, so that the command starts quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
