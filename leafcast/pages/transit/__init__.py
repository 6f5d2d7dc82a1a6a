"""The folders of `transit loads` and `transit compare`."""

from leafcast.pages.transit.comparison import check_comparison_target, write_comparison
from leafcast.pages.transit.loads import check_target, write_loads

__all__ = ["check_comparison_target", "check_target", "write_comparison", "write_loads"]
