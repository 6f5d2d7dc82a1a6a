"""Gaussian Model Trees: from counts to experts, and from experts to predictions."""
