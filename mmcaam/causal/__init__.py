"""The methods' mathematics, as plain functions on tensors.

Equation numbers are those of Wang et al., "Causal Attention for Unbiased Visual Recognition", 2021.
"""
