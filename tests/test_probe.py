"""Users' own backbones: refused by name, and accepted once they have a rule."""

import copy
import textwrap

import pytest
import torch
import zoo
from builders import build_vlt, scramble, stock_model_cfg, tiny_cfg
from mmengine import Config
from mmengine.runner import Runner
from torch import nn

from mmvlt import SVIndBackbone, convert_config, each_clip, register_rule
from mmvlt.apis.locate import find_config
from mmvlt.cli import main
from mmvlt.svind import FrameCountError, FrameMixingError, registry, unpack

SLOWFAST = 'slowfast_r50_8xb8-8x8x1-256e_kinetics400-rgb'


@pytest.fixture(autouse=True)
def _own_rules(monkeypatch):
    monkeypatch.setattr(registry, '_RULES', dict(registry._RULES))


class Mixer(nn.Module):
    """A residual branch that starts at zero, and mixes frames with ``mix``."""

    def __init__(self, mix, scale=0.0):
        super().__init__()
        self.mix, self.num_segments = mix, 8
        self.scale = nn.Parameter(torch.tensor(scale))

    def forward(self, x):
        return x + self.scale * self.mix(self, x)


def network(mixer, conv=nn.Conv2d, norm=nn.BatchNorm2d):
    return nn.Sequential(conv(3, 4, 1), nn.Sequential(norm(4), mixer), conv(4, 4, 1))


def segments(self, x):
    return x.view(-1, self.num_segments, *x.shape[1:]).flip(1).flatten(0, 1)


MIXES = {
    'roll': ('NCHW', lambda self, x: x.roll(1, 0)),
    'mean': ('NCHW', lambda self, x: x.mean(0, keepdim=True)),
    'segments': ('NCHW', segments),
    'training': ('NCHW', lambda self, x: x.roll(1, 0) if self.training else x),
    'roll-3d': ('NCTHW', lambda self, x: x.roll(1, 2)),
    'mean-3d': ('NCTHW', lambda self, x: x.mean(2, keepdim=True)),
}


@pytest.mark.parametrize('scale', [0.0, 1e-6])
@pytest.mark.parametrize('name', MIXES)
def test_plain_tensor_mixing_is_refused_and_the_printed_rule_mends_it(name, scale):
    layout, mix = MIXES[name]
    layers = (nn.Conv3d, nn.BatchNorm3d) if layout == 'NCTHW' else ()
    net, frames = network(Mixer(mix, scale), *layers), torch.randn(8, 3, 8, 8)
    with pytest.raises(FrameMixingError, match=r'^backbone\.1\.1 \(Mixer\)') as refusal:
        SVIndBackbone(net, format_shape=layout)(frames, [3, 5])

    lines = [
        line for line in str(refusal.value).splitlines() if line.startswith('    ')
    ]
    exec(textwrap.dedent('\n'.join(lines)), {'Mixer': Mixer})
    scramble(net)[1][0].eval()
    actual = unpack(SVIndBackbone(net, format_shape=layout)(frames, [3, 5]))
    alone = []
    for clip in frames.split([3, 5]):
        net[1][1].num_segments = len(clip)
        alone.append(net(clip.transpose(0, 1)[None] if layers else clip))
    torch.testing.assert_close(actual, torch.cat(alone, 2 if layers else 0))


def test_a_rule_that_would_split_batch_statistics_is_refused():
    register_rule(nn.Sequential)(each_clip)
    with pytest.raises(FrameMixingError, match=r"batch norm '1\.0' must see them all"):
        SVIndBackbone(network(nn.ReLU()))(torch.randn(5, 3, 8, 8), [2, 3])


def test_a_wrong_rule_is_refused():
    register_rule(Mixer)(lambda module, x: x)
    with pytest.raises(FrameMixingError, match=r'backbone\.1\.1'):
        SVIndBackbone(network(Mixer(MIXES['roll'][1])))(torch.randn(5, 3, 8, 8), [2, 3])


def test_a_count_hidden_in_code_is_found_at_the_first_other_length():
    tied = Mixer(lambda self, x: x.view(-1, 8, *x.shape[1:]).flip(1).flatten(0, 1), 1.0)
    wrapper, frames = SVIndBackbone(network(tied)), torch.randn(24, 3, 8, 8)
    wrapper(frames, [8, 16])
    with pytest.raises(FrameCountError, match=r'take 4, 20 frames.* 8, 16, 24, 32\.'):
        wrapper(frames, [4, 20])


def test_the_probe_leaves_weights_statistics_and_random_state_alone():
    model = build_vlt(stock_model_cfg())
    model.init_weights()
    frames = torch.randn(5, 3, 32, 32)
    before = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    model.svind.check(frames, [2, 3])
    assert model.svind._probes
    torch.testing.assert_close(
        (model.state_dict(), torch.get_rng_state()), before, atol=0, rtol=0
    )
    assert all(module.training for module in model.modules())


def test_conversion_narrows_the_range_to_the_counts_that_work():
    stock = Config(zoo.small(find_config(SLOWFAST)))
    cfg = convert_config(stock, (5, 17))
    sampler = cfg.train_pipeline[1]
    assert (sampler.min_frames, sampler.max_frames, sampler.step) == (8, 16, 4)
    assert cfg.test_cfg.frames == [8, 12, 16]
    assert convert_config(stock).test_cfg.frames == [16, 20, 24, 28, 32]
    with pytest.raises(
        FrameCountError, match=r'take 5, 6, 7 .* takes 4, 8, \.\.\., 32\.'
    ):
        convert_config(stock, (5, 7))


def test_a_test_count_that_cannot_work_stops_training_before_its_first_step(
    videos, tmp_path
):
    cfg = tiny_cfg(videos, tmp_path)
    cfg.model = convert_config(Config(zoo.small(find_config(SLOWFAST)))).model
    cfg.train_dataloader.dataset.pipeline[1].step = 4
    runner = Runner.from_cfg(cfg)
    with pytest.raises(FrameCountError, match='cannot take 6, 10, 14 frames'):
        runner.train()
    assert runner.iter == 0


def test_check_prints_layers_rules_counts_and_the_error(tmp_path, capsys):
    Config(zoo.small(find_config(SLOWFAST))).dump(tmp_path / 'stock.py')
    main(['check', str(tmp_path / 'stock.py')])
    lines = capsys.readouterr().out.splitlines()
    rules = dict(line.split() for line in lines[1:-3])
    assert rules['backbone.fast_path.conv1.conv'] == 'window'
    assert 'backbone.slow_path.conv1.conv' not in rules
    assert lines[-2] == 'Frame counts up to 32: 4, 8, ..., 32'
    assert float(lines[-1].split()[3]) < 1e-12
