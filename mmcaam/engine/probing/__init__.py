"""A frozen backbone's classifier: its candidates, the choice among them, and its cross-validation."""
