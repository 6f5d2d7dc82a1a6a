"""All that Linux, macOS and Windows do differently. `posix` and `windows` have the same names.

It imports the standard library alone, as the broker's guardian loads it without site-packages.
"""

import sys

if sys.platform == "win32":
    from coordinator.platforms import windows as host
else:
    from coordinator.platforms import posix as host

__all__ = ["host"]
