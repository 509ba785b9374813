"""Give a dataset config mmvlt's list readers and decoder."""

from ...config_tree import find_typed, type_name

_DATASETS = {
    'RawframeDataset': 'RawframeListDataset',
    'RepeatAugDataset': 'RepeatAugListDataset',
    'VideoDataset': 'VideoListDataset',
}


def use_own_decoder(dataset_cfg: dict, notes: list[str]) -> None:
    """Change one dataset config in place. A second call changes nothing."""
    if own := _DATASETS.get(type_name(dataset_cfg)):
        dataset_cfg['type'] = own
        dataset_cfg.pop('delimiter', None)  # Ours find the separator by themselves.
    openers = find_typed(dataset_cfg['pipeline'], 'DecordInit')
    decoders = find_typed(dataset_cfg['pipeline'], 'DecordDecode')
    if not (openers and decoders):  # A user's own step may need decord's reader.
        return
    for step in openers:
        step['type'] = 'VideoInit'
        step.pop('num_threads', None)  # The rest are the file backend's arguments.
    for step in decoders:
        if step.get('mode') == 'efficient':
            notes.append("DecordDecode's mode='efficient' gives way to exact frames.")
        step.clear()
        step['type'] = 'VideoDecode'


def read_video_files(pipeline: list[dict], notes: list[str]) -> list[dict]:
    """A pipeline that reads video files, from one that may read folders of frames."""
    if not find_typed(pipeline, 'RawFrameDecode'):
        return pipeline
    notes.append('The recipe read folders of frames. It now reads video files.')
    return [
        dict(type='VideoInit'),
        *(
            dict(type='VideoDecode') if type_name(step) == 'RawFrameDecode' else step
            for step in pipeline
        ),
    ]
