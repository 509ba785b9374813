import platform

import pytest
from builders import python

from mmvlt.models.recognizers import allocator

# In a process of its own, since the setting lasts.
SCRIPT = """
import resource, runpy, sys

def faults():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    b'x' * 2**26
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

by_default = [faults(), faults()][1]
runpy.run_path(sys.argv[1])['keep_freed_memory']()
print(by_default, [faults(), faults()][1])
"""


@pytest.mark.skipif(platform.libc_ver()[0] != 'glibc', reason='needs glibc')
def test_a_large_block_is_reused_with_no_page_faults():
    by_default, kept = map(int, python('-c', SCRIPT, allocator.__file__).stdout.split())
    assert kept < by_default / 10


# Two tensors at a time, and a few small blocks that outlive them, as a graph's nodes do.
HOLES = """
import ctypes, sys, torch
from mmvlt.models.recognizers.allocator import keep_freed_memory
from mmvlt.svind.cpu.memory import empty

keep_freed_memory()
malloc, like, places = ctypes.CDLL(None).malloc, torch.ones(1), set()
for _ in range(50):
    held = empty(like, [2**24])
    places.add(held.data_ptr() >> 25)
    for size in list(range(24, 120, 16)) * 8:
        malloc(size)
    assert held.data_ptr() % 64 == 0
print(len(places))
"""


@pytest.mark.skipif(platform.libc_ver()[0] != 'glibc', reason='needs glibc')
def test_our_tensors_fit_the_holes_that_their_like_have_left():
    assert int(python('-c', HOLES).stdout) <= 6
