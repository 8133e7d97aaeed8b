"""Class-incremental steps: their plan, their data, and what passes from one to the next."""
