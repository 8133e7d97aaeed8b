"""Small helpers that do not depend on OpenMMLab."""
