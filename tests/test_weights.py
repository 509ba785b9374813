import huggingface_hub
import pytest
import torch
import torchvision
from builders import build_vlt, scramble, stock_model_cfg
from mmaction.registry import MODELS
from mmengine.logging import MMLogger
from mmengine.runner import checkpoint as mmengine_checkpoint
from mmengine.runner import load_checkpoint
from reference import stock_logits
from safetensors.torch import save_file

from mmvlt.compat import torchvision_urls
from mmvlt.models.weights.matching import WeightMismatchError


@pytest.fixture(scope='module')
def image_net():
    return scramble(torchvision.models.resnet18()).eval()


@pytest.mark.parametrize(
    'source',
    ['w.pth', 'w.safetensors', 'timm/net', 'hf://timm/net', 'torchvision://resnet18'],
)
def test_imagenet_weights_give_the_image_networks_features(
    source, image_net, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    torch.save(image_net.state_dict(), 'w.pth')
    save_file(image_net.state_dict(), 'w.safetensors')
    hub = {('timm/net', 'model.safetensors'): 'w.safetensors'}
    monkeypatch.setattr(huggingface_hub, 'hf_hub_download', lambda *name: hub[name])
    # As without torchvision, with the download already in torch's cache.
    monkeypatch.setattr(mmengine_checkpoint, 'get_torchvision_models', None)
    monkeypatch.setattr(torchvision_urls, 'find_spec', lambda name: None)
    torchvision_urls.mend()
    monkeypatch.setenv('TORCH_HOME', str(tmp_path))
    (tmp_path / 'hub/checkpoints').mkdir(parents=True)
    (tmp_path / 'hub/checkpoints/resnet18-f37072fd.pth').symlink_to(tmp_path / 'w.pth')

    model = build_vlt(stock_model_cfg('ResNetTPConv', pretrained=source)).eval()
    model.init_weights()
    frames = torch.randn(3, 3, 32, 32)
    trunk = torch.nn.Sequential(*list(image_net.children())[:-2])
    torch.testing.assert_close(
        model.svind(frames, [2, 1]).clone(), trunk(frames), atol=1e-3, rtol=1e-3
    )


def test_tsm_loads_imagenet_weights_as_stock_does(image_net, tmp_path):
    torch.save(image_net.state_dict(), tmp_path / 'w.pth')
    cfg = stock_model_cfg(pretrained=str(tmp_path / 'w.pth'), pretrained2d=True)
    ours, stock = build_vlt(cfg), MODELS.build(cfg)
    ours.init_weights()
    stock.init_weights()
    torch.testing.assert_close(ours.backbone.state_dict(), stock.backbone.state_dict())


@pytest.mark.parametrize(
    ('depth', 'change', 'message'),
    [
        (34, lambda w: w, r'layer1\.2\.conv1\.weight is missing'),
        (50, lambda w: w, 'in the file and'),
        (
            18,
            lambda w: {f'x.{k}': v for k, v in w.items()},
            r'conv1\.weight is missing',
        ),
        (18, lambda w: {**w, 'layer1.2.conv1.weight': torch.ones(1)}, 'has no place'),
    ],
)
def test_imagenet_weights_that_do_not_fit_are_an_error(
    depth, change, message, image_net, tmp_path
):
    torch.save(change(image_net.state_dict()), tmp_path / 'w.pth')
    model = build_vlt(stock_model_cfg(depth=depth, pretrained=str(tmp_path / 'w.pth')))
    with pytest.raises(WeightMismatchError, match=message):
        model.init_weights()


def test_state_dicts_cross_in_both_directions():
    stock, ours = scramble(MODELS.build(stock_model_cfg())).eval(), build_vlt().eval()
    clips = torch.randn(2, 8, 3, 32, 32)
    ours.load_state_dict(stock.state_dict())
    torch.testing.assert_close(
        ours.forward_clips(list(clips)),
        stock_logits(stock, clips),
        atol=1e-3,
        rtol=1e-4,
    )

    left = stock.load_state_dict(scramble(ours).state_dict(), strict=False)
    assert left == ([], ['cls_head.projector.weight', 'cls_head.projector.bias'])
    torch.testing.assert_close(
        ours.forward_clips(list(clips)),
        stock_logits(stock, clips),
        atol=1e-3,
        rtol=1e-4,
    )


def test_a_checkpoint_of_another_backbone_is_an_error(tmp_path):
    torch.save(
        MODELS.build(stock_model_cfg(is_shift=False)).state_dict(), tmp_path / 'w.pth'
    )
    with pytest.raises(WeightMismatchError, match='does not fit the backbone'):
        load_checkpoint(build_vlt(), str(tmp_path / 'w.pth'))


def test_another_class_count_is_an_error_except_in_fine_tuning(tmp_path, monkeypatch):
    stock = scramble(MODELS.build(stock_model_cfg(classes=7)))
    torch.save(stock.state_dict(), tmp_path / 'w.pth')
    model = build_vlt()
    with pytest.raises(WeightMismatchError, match='no classifier for 5 classes'):
        load_checkpoint(model, str(tmp_path / 'w.pth'))

    model.init_weights()
    classifier = model.cls_head.fc_cls.weight.clone()
    said = []
    monkeypatch.setattr(
        MMLogger, '_log', lambda _, __, text, *a, **k: said.append(text)
    )
    MMLogger.get_instance('fine-tuning')
    load_checkpoint(model, str(tmp_path / 'w.pth'))
    assert [line for line in said if 'Loads' not in line] == [
        'The classifier was reset for 5 classes.'
    ]
    assert torch.equal(model.cls_head.fc_cls.weight, classifier)
    torch.testing.assert_close(model.backbone.state_dict(), stock.backbone.state_dict())
