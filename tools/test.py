"""MMAction2's own ``tools/test.py``, with the same arguments."""

import sys

from mmvlt.apis.launch import run_tool

if __name__ == '__main__':
    run_tool('test', sys.argv[1:])
