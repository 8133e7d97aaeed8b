"""From a config to its stages, and through them one after another."""
