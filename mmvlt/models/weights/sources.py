"""Checkpoint names beyond mmengine's: Hugging Face models and safetensors files."""

from pathlib import Path
from typing import Any

from mmengine.runner import CheckpointLoader
from mmengine.runner.checkpoint import load_from_local
from safetensors.torch import load_file


@CheckpointLoader.register_scheme(prefixes=r'(?!.*://).*\.safetensors$')
def load_from_safetensors(filename: str, map_location: Any = None) -> dict:
    return load_file(Path(filename).expanduser())


@CheckpointLoader.register_scheme(prefixes=(r'timm/[^/]+(?<!\.safetensors)$', 'hf://'))
def load_from_huggingface(filename: str, map_location: Any = None) -> dict:
    """Load ``timm/NAME`` or ``hf://OWNER/NAME``. A local file of that name wins."""
    from huggingface_hub import hf_hub_download

    if Path(filename).is_file():
        return load_from_local(filename, map_location)
    repository = filename.removeprefix('hf://')
    return load_file(hf_hub_download(repository, 'model.safetensors'))
