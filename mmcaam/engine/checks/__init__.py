"""What is checked before the first stage trains. Checks only read."""
