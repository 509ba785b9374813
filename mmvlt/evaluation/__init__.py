"""Accuracy over frame counts, and δ."""

from .cascade import Cascade, fit_cascade
from .metric import MultiFrameDeltaMetric
from .reference import delta
from .scores import Scores

__all__ = ['Cascade', 'MultiFrameDeltaMetric', 'Scores', 'delta', 'fit_cascade']
