"""Tables and plots from finished tests."""

from .summary import write_report

__all__ = ['write_report']
