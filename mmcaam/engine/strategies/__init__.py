"""The interchangeable computations that hooks schedule."""
