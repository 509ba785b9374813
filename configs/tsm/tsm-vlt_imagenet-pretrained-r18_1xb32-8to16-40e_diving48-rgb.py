_base_ = [
    '../_base_/tsm_r18.py',
    '../_base_/diving48.py',
    '../_base_/paper_schedule.py',
    '../_base_/runtime.py',
]
