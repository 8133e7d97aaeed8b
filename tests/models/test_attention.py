import pytest
import torch
from mmpretrain.registry import MODELS
from torch.nn import functional
from torch.testing import assert_close

from mmcaam.evaluation import AttentionAccuracy
from mmcaam.models.attention import attention_maps
from mmcaam.utils.errors import UserError

ARCH = dict(embed_dims=16, num_layers=3, num_heads=2, feedforward_channels=16)


def build(backbone, channels, neck=None):
    head = dict(type='InvariantHead', in_channels=channels, num_classes=3)
    return MODELS.build(dict(type='CausalClassifier', backbone=backbone, neck=neck, head=head)).eval()


def shown(coarse, size):
    maps = functional.interpolate(coarse[:, None], size, mode='bilinear')[:, 0]
    return torch.stack([(one - one.min()) / (one.max() - one.min()) for one in maps])


def test_a_cnns_maps_are_class_activation_maps():
    backbone = dict(type='CaaMResNet', depth=10, stem_channels=8, base_channels=8)
    model, images = build(backbone, 64, dict(type='GlobalAveragePooling')), torch.randn(3, 3, 96, 128)
    streams, classes = model.backbone(images), model(images).argmax(1)
    causal, mixed = model.head.split_parameters('weight').mean(0), model.head.mixed_layer.weight
    expected = {
        'causal': torch.einsum('nc,nchw->nhw', causal[classes], streams[-1]),
        'confounder': torch.einsum('nc,nchw->nhw', mixed[classes], streams.confounder),
    }
    expected = {stream: shown(maps, (96, 128)) for stream, maps in expected.items()}
    assert_close(attention_maps(model, images), expected, atol=1e-3, rtol=0)


def test_a_transformers_maps_are_the_rollout():
    model = build(dict(type='CaaMVisionTransformer', arch=ARCH, img_size=16, patch_size=4, caam_blocks=2), 16)
    images, logits = torch.randn(2, 3, 16, 24), []
    maps = attention_maps(model, images)

    def record(module, inputs, qkv):
        q, k, _ = (part.view(2, 25, 2, 8).transpose(1, 2) for part in qkv.chunk(3, 2))
        logits.append(q @ k.mT / 8**0.5)

    for layer in model.backbone.layers:
        layer.attn.qkv.register_forward_hook(record)
    model(images)
    kept, dropped = ([(sign * one).softmax(3).mean(1) for one in logits] for sign in (1, -1))
    eye = torch.eye(25)
    earlier = (eye + kept[1] + dropped[1]) / 3 @ ((eye + kept[0]) / 2)
    for stream, last in dict(causal=(eye + kept[2]) / 2, confounder=dropped[2]).items():
        expected = shown((last @ earlier)[:, 0, 1:].view(2, 4, 6), (16, 24))
        assert_close(maps[stream], expected, atol=1e-3, rtol=0)


def test_t2t_has_maps_too():
    model = build(dict(type='PerformerT2TViT', embed_dims=16, num_layers=2, img_size=64), 16)
    (maps,) = attention_maps(model, torch.randn(2, 3, 64, 48)).values()
    assert (maps.shape, maps.min(), maps.max()) == ((2, 64, 48), 0, 1)


def test_attention_accuracy_is_the_share_of_attended_pixels_in_a_box():
    attention = torch.full((4, 8), 0.9)
    attention[0, :4] = 1
    boxes = [[1, 0, 3, 2], [2, 0, 4, 1]]
    metric = AttentionAccuracy()
    metric.process(
        None, [dict(attention=attention, gt_bboxes=boxes), dict(attention=0 * attention, gt_bboxes=boxes)]
    )
    assert metric.evaluate(2) == {'attention/accuracy': pytest.approx(100 * (3 / 4 + 5 / 32) / 2)}
    with pytest.raises(UserError, match='gt_bboxes'):
        metric.process(None, [{}])
