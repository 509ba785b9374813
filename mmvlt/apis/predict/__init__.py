"""Score videos at any number of frames."""

from .predictor import Prediction, Predictor

__all__ = ['Prediction', 'Predictor']
