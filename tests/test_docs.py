"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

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
