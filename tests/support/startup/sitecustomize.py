"""Makes the garbage collector run rarely, which saves a third of the time of `import torch`.

Every Python that a test starts runs this file, because conftest.py puts it on PYTHONPATH.
"""

import atexit
import gc

gc.set_threshold(100_000)
atexit.register(gc.freeze)  # The collections at exit then have nothing to visit.
