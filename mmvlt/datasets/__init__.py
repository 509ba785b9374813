"""Sampling, packing, and lists of videos."""

from .collate import temporal_pack_collate
from .transforms.sampling import SampleSubvideos, SampleTwiceFrames
from .video_list_dataset import VideoListDataset

__all__ = [
    'SampleSubvideos',
    'SampleTwiceFrames',
    'VideoListDataset',
    'temporal_pack_collate',
]
