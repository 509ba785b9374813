"""Decoding, sampling, packing, and lists of videos."""

from .collate import temporal_pack_collate
from .decoding import UnreadableVideoError, count_frames, read_frames
from .rawframe_list_dataset import RawframeListDataset
from .repeat_aug_dataset import RepeatAugListDataset
from .transforms.loading import VideoDecode, VideoInit, build_pipeline
from .transforms.sampling import SampleSubvideos, SampleTwiceFrames
from .video_list_dataset import VideoListDataset

__all__ = [
    'RawframeListDataset',
    'RepeatAugListDataset',
    'SampleSubvideos',
    'SampleTwiceFrames',
    'UnreadableVideoError',
    'VideoDecode',
    'VideoInit',
    'VideoListDataset',
    'build_pipeline',
    'count_frames',
    'read_frames',
    'temporal_pack_collate',
]
