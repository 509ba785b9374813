"""Turn a stock recognition config into its variable-length config."""

from .config import convert_config, convert_file

__all__ = ['convert_config', 'convert_file']
