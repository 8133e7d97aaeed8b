"""The feature pass, from which hooks work."""
