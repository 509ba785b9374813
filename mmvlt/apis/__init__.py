"""Whole jobs, as the command line runs them."""

from .convert import convert_config
from .export import export_onnx, export_stock
from .predict import Prediction, Predictor

__all__ = ['Prediction', 'Predictor', 'convert_config', 'export_onnx', 'export_stock']
