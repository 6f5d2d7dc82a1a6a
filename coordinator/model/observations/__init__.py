"""From a counts table to the points that the leaves' GPs learn."""
