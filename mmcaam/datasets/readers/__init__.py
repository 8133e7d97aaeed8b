"""Data sets, as their publishers ship them."""
