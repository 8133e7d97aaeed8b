"""From an image to a model's input."""
