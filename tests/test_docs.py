"""The manual's examples run, and its links lead somewhere."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from mmvlt.cli import main
from mmvlt.svind import registry

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / 'README.md', *ROOT.glob('docs/*.md'), *ROOT.glob('configs/**/*.md')]


@pytest.mark.parametrize('page', PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_examples(page, monkeypatch):
    monkeypatch.setattr(registry, '_RULES', dict(registry._RULES))
    text = page.read_text()
    for target, anchor in re.findall(r'\]\((?!http)([^)#]*)#?([^)]*)\)', text):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            titles = re.findall(r'^#+ (.*)', file.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r'[^\w -]', '', t).lower().replace(' ', '-') for t in titles
            ]
    for example in re.findall(r'```python\n(.*?)```', text, re.DOTALL):
        if 'assert' in example:
            exec(example, {})


def test_the_commands_lead_from_a_folder_to_a_deployed_model(
    videos, tmp_path, monkeypatch, capsys
):
    """As written, but small, for one epoch, and with no download."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(videos / 'train', 'videos')
    shutil.copytree(videos / 'val' / 'vertical_far', 'more_videos')
    shutil.copy('more_videos/000.mp4', 'clip.mp4')
    small = (
        '--size 32 --cfg-options model.backbone.pretrained=None train_cfg.max_epochs=1'
    )
    for stage in ('train', 'val', 'test'):
        small += f' {stage}_dataloader.num_workers=1'
    for page in ('README.md', 'docs/testing.md', 'docs/deployment.md'):
        shutil.rmtree('plain', ignore_errors=True)
        text = (ROOT / page).read_text().replace('epoch_40', 'epoch_1')
        for command in re.findall(r'^mmvlt (\w+ .*)', text, re.MULTILINE):
            extra = small if command.startswith('convert') else ''
            main(shlex.split(f'{command} {extra}'))
        for example in re.findall(r'```python\n(.*?)```', text, re.DOTALL):
            exec(example, {})
    assert re.search(
        r'^clip.mp4: \w+_(far|near) 0', capsys.readouterr().out, re.MULTILINE
    )
    top1 = json.loads(Path('work_dirs/my/frames.json').read_text())['top1']
    assert list(top1) == ['4', '8', '16']
    for file in ('mmvlt_report/frames.png', 'plain/model.pth', 'my.onnx'):
        assert Path(file).stat().st_size > 1000
