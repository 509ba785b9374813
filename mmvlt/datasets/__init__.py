"""Decoding, sampling, packing, and lists of videos."""

from .batch_length import OneLengthBatchSampler, SampleBatchLength
from .collate import temporal_pack_collate
from .decoding import UnreadableVideoError, count_frames, read_frames
from .rawframe_list_dataset import RawframeListDataset
from .repeat_aug_dataset import RepeatAugListDataset
from .transforms.background import SubtractBackground
from .transforms.loading import VideoDecode, VideoInit, build_pipeline
from .transforms.rgb_flow import RGBFlowDecode, RGBFlowFlip
from .transforms.sampling import SampleLogLengths, SampleSubvideos, SampleTwiceFrames
from .video_list_dataset import VideoListDataset

__all__ = [
    'OneLengthBatchSampler',
    'RGBFlowDecode',
    'RGBFlowFlip',
    'RawframeListDataset',
    'RepeatAugListDataset',
    'SampleBatchLength',
    'SampleLogLengths',
    'SampleSubvideos',
    'SampleTwiceFrames',
    'SubtractBackground',
    'UnreadableVideoError',
    'VideoDecode',
    'VideoInit',
    'VideoListDataset',
    'build_pipeline',
    'count_frames',
    'read_frames',
    'temporal_pack_collate',
]
