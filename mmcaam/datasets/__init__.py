from .boxes import ScaleBoxes
from .cifar import CIFARArrays
from .class_sampler import ClassSampler
from .context_digits import ContextDigits
from .context_scenes import ContextScenes
from .image_folder import ImageFolder
from .imagenet9 import ImageNet9
from .imagenet_lt import ImageNetLT
from .images import LoadRGBImage
from .long_tail import LongTailDataset
from .nico import NICO
from .resizing import SmoothResize
from .split_sampler import SplitSampler
from .waterbirds import Waterbirds
from .weighted_sampler import WeightedSampler

__all__ = [
    'NICO',
    'CIFARArrays',
    'ClassSampler',
    'ContextDigits',
    'ContextScenes',
    'ImageFolder',
    'ImageNet9',
    'ImageNetLT',
    'LoadRGBImage',
    'LongTailDataset',
    'ScaleBoxes',
    'SmoothResize',
    'SplitSampler',
    'Waterbirds',
    'WeightedSampler',
]
