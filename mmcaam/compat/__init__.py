"""Workarounds for mmpretrain 1.2.0 and mmengine 0.10.7, one for each fault."""
