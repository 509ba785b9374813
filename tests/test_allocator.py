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
