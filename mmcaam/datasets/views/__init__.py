"""Data sets that are made of other data sets' samples."""
