"""Metadata is in pyproject.toml. This adds the configs and tools to the wheel."""

from pathlib import Path
from shutil import copy, copytree, ignore_patterns

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithConfigs(build_py):
    """Copy them to ``mmvlt/.mim``, where OpenMMLab packages keep theirs."""

    def run(self) -> None:
        super().run()
        for folder in ('configs', 'tools'):
            copytree(
                folder,
                Path(self.build_lib, 'mmvlt', '.mim', folder),
                ignore=ignore_patterns('__pycache__'),
                dirs_exist_ok=True,
            )
        copy('model-index.yml', Path(self.build_lib, 'mmvlt', '.mim'))


setup(cmdclass={'build_py': BuildWithConfigs})
