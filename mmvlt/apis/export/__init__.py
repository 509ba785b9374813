"""Take a trained model out of mmvlt."""

from .onnx_file import export_onnx
from .stock_files import export_stock

__all__ = ['export_onnx', 'export_stock']
