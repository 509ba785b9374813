"""Accuracy over frame counts, and δ."""

from .metric import MultiFrameDeltaMetric
from .reference import delta

__all__ = ['MultiFrameDeltaMetric', 'delta']
