"""MVFNet, ACTION-Net and the I3D paper's models, against their published definitions."""

import pytest
import torch
import torch.nn.functional as F
import torchvision
from builders import build_vlt, scramble, stock_model_cfg
from mmaction.registry import MODELS
from mmengine import Config
from reference import guarantee_errors, relative_error, stock_logits
from torch import nn

from mmvlt import InceptionI3D, ResNetACTION, ResNetMVF
from mmvlt.apis.locate import shipped
from mmvlt.models.backbones.inception_i3d import SamePad
from mmvlt.models.weights.matching import WeightMismatchError


def size(cfg):
    with torch.device('meta'):
        return sum(p.numel() for p in MODELS.build(cfg).parameters())


def i3d_config(pattern):
    (file,) = (shipped('mmvlt', 'configs') / 'i3d').glob(pattern)
    return Config.fromfile(file).model


@pytest.mark.parametrize(
    ('options', 'expected'),
    [
        (dict(backbone='ResNetMVF', classes=48), 11_209_232),
        (dict(backbone='ResNetMVF', depth=50, classes=174), 23_936_718),
        (
            dict(
                backbone='ResNetMVF', depth=50, classes=400, alpha=1 / 8, stages=(3, 4)
            ),
            24_342_416,
        ),
        (dict(backbone='ResNetACTION', classes=48), 11_321_484),
        (dict(backbone='ResNetACTION', depth=50, classes=174), 28_082_378),
    ],
)
def test_parameter_counts(options, expected):
    assert size(stock_model_cfg(**options)) == expected


def test_parameter_counts_of_the_i3d_papers_table_1():
    rgb, flow = (
        size(i3d_config(f'i3d-inception_*400-{m}.py')) for m in ('rgb', 'flow')
    )
    assert (rgb, flow) == (12_697_264, 12_675_312)
    assert abs(rgb + flow - 25e6) < 1e6
    for name, millions in {
        'convnet-lstm': 9,
        '3d-convnet': 79,
        'two-stream': 12,
        '3d-fused': 39,
    }.items():
        assert abs(size(i3d_config(f'{name}_*')) / 1e6 - millions) < 1, name


def test_mvf_is_its_definition():
    layer = scramble(ResNetMVF(num_segments=4).layer1[0].conv1.conv).double().eval()
    x, views = torch.randn(4, 64, 5, 6).double(), layer.temporal
    clip = x[:, :32].transpose(0, 1)[None]
    total = sum(
        F.conv3d(clip, view.weight, padding='same', groups=32)
        for view in (views.time, views.height, views.width)
    )
    u = views.norm(total[0].transpose(0, 1))
    expected = layer.net(torch.cat([u * (u + 3).clamp(0, 6) / 6, x[:, 32:]], 1))
    assert relative_error(layer(x), expected) < 1e-12


def test_action_starts_as_a_shift_and_is_its_definition():
    layer = ResNetACTION(num_segments=4).layer1[0].conv1.conv.double().eval()
    x, parts = torch.randn(1, 64, 4, 5, 6).double(), layer.temporal
    shifted = parts.shift(x)
    assert torch.equal(shifted[:, :8, :-1], x[:, :8, 1:])
    assert torch.equal(shifted[:, 8:16, 1:], x[:, 8:16, :-1])
    assert torch.equal(shifted[:, 16:], x[:, 16:])

    scramble(layer)
    z = parts.shift(x)
    u = parts.motion_norm(parts.motion_in(z)[0].transpose(0, 1)).transpose(0, 1)[None]
    v = F.conv3d(u, parts.motion_blur.weight, padding=(0, 1, 1), groups=4)
    d = torch.cat([v[:, :, 1:] - u[:, :, :-1], torch.zeros_like(u[:, :, :1])], 2)
    gates = [
        parts.place(z.mean(1, keepdim=True)),
        parts.channel(z.mean((3, 4), keepdim=True)),
        parts.motion_out(d.mean((3, 4), keepdim=True)),
    ]
    expected = layer.net(sum(z + z * g.sigmoid() for g in gates)[0].transpose(0, 1))
    assert relative_error(layer(x[0].transpose(0, 1)), expected) < 1e-12


def inception_cfg(classes=5, **options):
    return dict(
        type='Recognizer3D',
        backbone=dict(type='InceptionI3D', **options),
        cls_head=dict(
            type='I3DHead', num_classes=classes, in_channels=1024, dropout_ratio=0
        ),
    )


@pytest.mark.parametrize(
    ('way', 'lengths'),
    [('eval', [17, 4, 9]), ('equal', [10, 10]), ('lockstep', [17, 4, 10])],
)
def test_inception_keeps_the_guarantee(way, lengths):
    model = scramble(build_vlt(inception_cfg()))
    errors = guarantee_errors(
        model, lambda _: MODELS.build(inception_cfg()), lengths, way
    )
    assert max(errors.values()) < 1e-6, errors


def test_inception_pads_as_tensorflow():
    padded = SamePad((7, 7, 3), (2, 2, 2))(torch.ones(1, 1, 64, 5, 4))[0, 0]
    inside = padded.nonzero()
    assert inside.min(0).values.tolist() == [2, 3, 0]
    assert (torch.tensor(padded.shape) - 1 - inside.max(0).values).tolist() == [3, 3, 1]
    features = InceptionI3D().to('meta')(torch.empty(1, 3, 64, 224, 224, device='meta'))
    assert features.shape == (1, 1024, 7, 1, 1)


@pytest.fixture
def googlenet(tmp_path):
    net = scramble(torchvision.models.googlenet(init_weights=False)).eval()
    for conv in net.modules():
        if isinstance(conv, nn.Conv2d):  # So that the input still shows at the top.
            nn.init.kaiming_normal_(conv.weight)
    torch.save(net.state_dict(), tmp_path / 'googlenet.pth')
    return net, str(tmp_path / 'googlenet.pth')


def test_an_inflated_network_on_a_still_video_is_the_image_network(googlenet):
    net, file = googlenet
    trunk = InceptionI3D(pretrained=file).eval()
    trunk.init_weights()
    net.conv1.conv.padding, net.fc = (0, 0), nn.Identity()  # SAME is one pixel off.
    image = torch.randn(1, 3, 32, 32)
    with torch.no_grad():
        expected = net(F.pad(image, (2, 3, 2, 3)))[0]
        steps = trunk(image[:, :, None].expand(-1, -1, 144, -1, -1))[0].flatten(1)
    assert relative_error(steps[:, 8], expected) < 1e-5
    assert relative_error(steps[:, 0], expected) > 1e-2


def test_a_flow_stem_starts_from_the_mean_over_colours(googlenet):
    net, file = googlenet
    model = build_vlt(inception_cfg(in_channels=2, pretrained=file))
    model.init_weights()
    stem = model.backbone.Conv3d_1a_7x7.conv3d.weight
    torch.testing.assert_close(stem[:, 1].sum(1), net.conv1.conv.weight.mean(1))


def test_the_ports_files_load(tmp_path):
    source = scramble(MODELS.build(inception_cfg(400))).eval()
    units = ['Conv3d_1a_7x7', 'Conv3d_2b_1x1', 'Conv3d_2c_3x3'] + [
        f'Mixed_{block}.{branch}'
        for block in ('3b', '3c', '4b', '4c', '4d', '4e', '4f', '5b', '5c')
        for branch in ('b0', 'b1a', 'b1b', 'b2a', 'b2b', 'b3b')
    ]
    ends = (
        'conv3d.weight',
        'bn.weight',
        'bn.bias',
        'bn.running_mean',
        'bn.running_var',
    )
    own = source.backbone.state_dict()
    port = {f'{unit}.{end}': own[f'{unit}.{end}'] for unit in units for end in ends}
    port['logits.conv3d.weight'] = source.cls_head.fc_cls.weight.view(
        400, 1024, 1, 1, 1
    )
    port['logits.conv3d.bias'] = source.cls_head.fc_cls.bias
    assert len(port) == 287

    model, clip = build_vlt(inception_cfg(400)).eval(), torch.randn(9, 3, 32, 32)
    model.load_state_dict(port)
    torch.testing.assert_close(
        model.forward_clips([clip]), stock_logits(source, clip[None])
    )

    del port['Mixed_4c.b2b.conv3d.weight']
    torch.save(port, tmp_path / 'cut.pt')
    with pytest.raises(WeightMismatchError, match=r'Mixed_4c\.b2b'):
        InceptionI3D(pretrained=str(tmp_path / 'cut.pt')).init_weights()


def test_frozen_features_train_only_the_head():
    model = build_vlt(inception_cfg(frozen=True)).train()
    assert not any(module.training for module in model.backbone.modules())
    assert {
        k.split('.')[0] for k, p in model.named_parameters() if p.requires_grad
    } == {'cls_head'}
