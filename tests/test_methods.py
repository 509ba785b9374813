"""What defines each training method, and the command that compares them."""

import json

import pytest
import torch
import torch.nn.functional as F
from builders import build_vlt, sample, scramble, stock_model_cfg, tiny_cfg
from mmaction.registry import MODELS
from mmengine import Config
from mmengine.dataset import DefaultSampler
from mmengine.runner import Runner
from reference import stock_logits
from torch.utils.flop_counter import FlopCounterMode

from mmvlt import convert_config, temporal_pack_collate
from mmvlt.apis.compare import compare
from mmvlt.apis.locate import find_config, shipped
from mmvlt.apis.methods import with_method
from mmvlt.cli import main
from mmvlt.datasets import OneLengthBatchSampler

PAPER = 'tpconv-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_diving48-rgb'


def baseline(kind, stock=None, **options):
    cfg = stock or stock_model_cfg('ResNetTPConv', classes=48)
    head = dict(
        cfg['cls_head'],
        type='SeparatedPoolingHead',
        base='TSMHead',
        loss_consistency=None,
    )
    return build_vlt(
        cfg,
        type=kind,
        cls_head=head,
        data_preprocessor=dict(mean=[128] * 3, std=[64] * 3),
        **options,
    )


def losses_of(model, batch):
    return model(
        **model.data_preprocessor(temporal_pack_collate(batch), True), mode='loss'
    )


def kl(teacher, student):
    p, q = teacher.log_softmax(1), student.log_softmax(1)
    return (p.exp() * (p - q)).sum(1).mean()


def count(model):
    return sum(p.numel() for p in model.parameters())


@pytest.mark.parametrize(('depth', 'overhead'), [(18, 23_616), (50, 145_600)])
def test_ffn_adds_only_its_norms_and_alterations(depth, overhead):
    stock = stock_model_cfg(depth=depth)
    assert (
        count(baseline('FFNRecognizer', stock)) - count(MODELS.build(stock)) == overhead
    )


def test_ffn_takes_the_nearest_branch_and_shifts_it_by_its_own_length():
    model = scramble(baseline('FFNRecognizer', stock_model_cfg())).eval()
    lengths = [12, 5, 11, 6, 4]
    clips = [torch.randn(n, 3, 32, 32) for n in lengths]
    together = model.forward_clips(clips)
    for logits, clip, branch in zip(together, clips, [2, 0, 1, 1, 0], strict=True):
        own = model.branches[branch].state_dict()
        stock = MODELS.build(stock_model_cfg(length=len(clip))).eval()
        weights = {
            k.replace('.altered', ''): v for k, v in own.items() if 'phi' not in k
        }
        stock.load_state_dict(weights | model.cls_head.state_dict(prefix='cls_head.'))
        for key in (key for key in own if 'phi' in key):
            stock.get_submodule(
                key.removesuffix('.phi.weight')
            ).register_forward_pre_hook(
                lambda _, args, phi=own[key]: args[0] * (1 + phi.view(-1, 1, 1))
            )
        torch.testing.assert_close(
            logits, stock_logits(stock, clip[None])[0], atol=1e-4, rtol=1e-4
        )


def test_in_ffn_the_longest_branch_alone_learns_labels_and_teaches_the_others():
    model = scramble(baseline('FFNRecognizer', branch_frames=[1, 2, 4])).eval()
    batch = [sample([1, 2, 4], label) for label in (3, 1)]
    losses = losses_of(model, batch)
    clips = [((each['inputs'] - 128.0) / 64).split([1, 2, 4]) for each in batch]
    low, middle, high = map(model.forward_clips, zip(*clips, strict=True))
    torch.testing.assert_close(
        losses['loss_cls'], F.cross_entropy(high, torch.tensor([3, 1]))
    )
    torch.testing.assert_close(
        losses['loss_distill'], kl(high, low) + kl(high, middle), atol=1e-4, rtol=1e-4
    )
    losses['loss_distill'].backward()
    assert model.backbone.conv1.bn.weight.grad is None  # The teacher's own.
    assert model.branches[0].backbone.conv1.bn.weight.grad.any()


def test_mutualnet_teaches_a_subsampling_of_the_same_clip():
    model = scramble(baseline('MutualNetRecognizer', sub_frames=[2])).eval()
    batch = [sample([6], label) for label in (3, 1)]
    losses = losses_of(model, batch)
    clips = [(each['inputs'] - 128.0) / 64 for each in batch]
    full, short = (
        model.forward_clips(clips),
        model.forward_clips([c[[1, 4]] for c in clips]),
    )
    torch.testing.assert_close(
        losses['loss_cls'], F.cross_entropy(full, torch.tensor([3, 1]))
    )
    torch.testing.assert_close(
        losses['loss_distill'], kl(full, short), atol=1e-5, rtol=1e-4
    )
    assert count(model) == 11_283_312


def test_with_isolation_off_a_videos_two_subvideos_are_one_clip():
    model = scramble(baseline('VLTRecognizer', stock_model_cfg(), isolate=False)).eval()
    batch = [sample([2, 3], 1), sample([4, 1], 0)]
    stock = MODELS.build(stock_model_cfg(length=5)).eval()
    stock.load_state_dict(model.state_dict())
    frames = torch.cat([each['inputs'] for each in batch])
    features = stock.backbone((frames - 128.0) / 64).mean((2, 3))
    pooled = torch.stack([part.mean(0) for part in features.split([2, 3, 4, 1])])
    expected = F.cross_entropy(
        stock.cls_head.fc_cls(pooled), torch.tensor([1, 1, 0, 0])
    )
    torch.testing.assert_close(losses_of(model, batch)['loss_cls'], expected)


def lengths_by_epoch(cfg):
    """Each trained epoch's batches, as the sets of their lengths."""
    runner, seen = Runner.from_cfg(cfg), {}
    runner.model.data_preprocessor.register_forward_pre_hook(
        lambda _, args: seen.setdefault(runner.epoch, []).append(
            set(args[0]['lengths'])
        )
    )
    runner.train()
    return seen


@pytest.mark.parametrize('per', ['iter', 'epoch'])
def test_vvlt_has_one_length_at_a_time_with_workers_and_after_a_resume(
    videos, tmp_path, per
):
    def cfg(name, **options):
        options |= {
            'train_cfg.max_epochs': 4,
            'default_hooks.checkpoint.max_keep_ckpts': 4,
        }
        return with_method(tiny_cfg(videos, tmp_path / name, **options), f'vvlt-{per}')

    workers = {
        'train_dataloader.num_workers': 2,
        'train_dataloader.persistent_workers': True,
    }
    seen = lengths_by_epoch(cfg('a', **workers))
    assert all(len(batch) == 1 for epoch in seen.values() for batch in epoch)
    assert len({min(epoch[0]) for epoch in seen.values()}) > 1
    assert all(first == second for first, second in seen.values()) == (per == 'epoch')
    resumed = cfg('b', resume=True, load_from=str(tmp_path / 'a/epoch_2.pth'))
    assert lengths_by_epoch(resumed) == {2: seen[2], 3: seen[3]}


def test_vvlt_draws_the_same_lengths_on_every_rank():
    drawn = []
    for rank in (0, 1):
        sampler = DefaultSampler(range(400), seed=3)
        sampler.rank, sampler.world_size = rank, 2
        drawn.append(list(OneLengthBatchSampler(sampler, 2, range(8, 17))))
    assert drawn[0] != drawn[1]
    first, second = ([batch[0].frames for batch in own] for own in drawn)
    assert first == second
    assert set(first) == set(range(8, 17))


def multiply_adds(model, *splits):
    """The mean over ``splits`` of a training sample's forward pass at 224 px, in G."""
    for network in model.modules():
        network.requires_grad_(False)
    for network in [model.svind, *getattr(model, 'branches', [])]:
        network.check = lambda *_: None
    model.to('meta')
    with FlopCounterMode(display=False) as counter:
        for lengths in splits:
            losses_of(model, [sample(lengths, side=224)])
    return counter.get_total_flops() / 2e9 / len(splits)


def test_training_costs_what_table_6_says():
    """The paper also counts batch norm, ReLU and pools: under 1%."""
    plain = baseline('VLTRecognizer')
    measured = {
        110.4: 5 * multiply_adds(plain, [8], [10], [12], [14], [16]),
        49.7: multiply_adds(baseline('MutualNetRecognizer', sub_frames=[11]), [16]),
        51.6: multiply_adds(baseline('FFNRecognizer'), [4, 8, 16]),
        44.2: multiply_adds(plain, [9, 15]),
        36.8: multiply_adds(plain, [4, 16]),
        29.4: multiply_adds(
            plain, [16]
        ),  # Printed as 30.4, unlike the other rows' rate.
    }
    assert list(measured.values()) == pytest.approx(list(measured), rel=0.01)


@pytest.mark.parametrize(
    'method', ['fixed', 'vvlt-iter', 'vvlt-epoch', 'mutualnet', 'ffn']
)
def test_a_shipped_baseline_is_its_method_and_stays_so(method, videos, tmp_path):
    (file,) = (shipped('mmvlt', 'configs') / 'baselines').glob(f'tpconv-{method}_*')
    own, paper = Config.fromfile(file), Config.fromfile(find_config(PAPER))
    made = with_method(convert_config(paper, (4 if method == 'ffn' else 8, 16)), method)
    assert (made.model, made.train_dataloader) == (own.model, own.train_dataloader)

    main(['convert', str(file), '-o', str(tmp_path / 'my.py'), '--data', str(videos)])
    assert Config.fromfile(tmp_path / 'my.py').train_pipeline == own.train_pipeline
    back = convert_config(own, (8, 16))
    assert back.model == paper.model
    assert back.train_pipeline == paper.train_pipeline
    assert 'batch_sampler' not in back.train_dataloader


def test_compare_resumes_and_measures_delta_against_the_ensemble(
    videos, tmp_path, monkeypatch, capsys
):
    tiny_cfg(videos, tmp_path).dump(tmp_path / 'my.py')
    cfg = convert_config(Config.fromfile(tmp_path / 'my.py'))
    out, train = tmp_path / 'runs', Runner.train
    trained = []

    def train_or_die(runner):
        trained.append(runner.work_dir)
        train(runner)
        if len(trained) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Runner, 'train', train_or_die)
    methods = ['fixed', 'vlt:alpha=0.1']
    with pytest.raises(KeyboardInterrupt):
        compare(cfg, methods, out, [4, 8])
    weights = out / 'fixed_frames=8' / 'epoch_2.pth'
    saved = weights.stat().st_mtime_ns
    table = compare(cfg, methods, out, [4, 8])
    assert (len(trained), weights.stat().st_mtime_ns) == (4, saved)

    def top1(run):
        return json.loads((out / run / 'frames.json').read_text())['top1']

    ensemble = top1('fixed_frames=4')['4'] + top1('fixed_frames=8')['8']
    lead = (sum(top1('vlt_alpha=0.1').values()) - ensemble) / 2
    assert table['vlt:alpha=0.1']['delta'] == pytest.approx(lead)

    command = [
        'compare',
        str(tmp_path / 'my.py'),
        '--out',
        str(out),
        '--test-frames',
        '4',
        '8',
    ]
    main([*command, '--methods', *methods])
    assert f'{lead:+.2f} |' in capsys.readouterr().out.splitlines()[-1]
    assert len(trained) == 4
    with pytest.raises(SystemExit, match='other settings'):
        main([*command, '--cfg-options', 'optim_wrapper.optimizer.lr=1'])
    with pytest.raises(SystemExit, match='unknown option'):
        main([*command, '--methods', 'vlt:beta=1'])
