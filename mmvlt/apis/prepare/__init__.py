"""Turn a public dataset into the lists and the folder that configs expect."""

from .annotations import READERS
from .dataset import prepare_dataset

__all__ = ['READERS', 'prepare_dataset']
