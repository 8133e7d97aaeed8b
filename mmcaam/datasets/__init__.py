from .cifar import CIFARArrays
from .class_sampler import ClassSampler
from .context_digits import ContextDigits
from .context_scenes import ContextScenes
from .image_folder import ImageFolder
from .imagenet_lt import ImageNetLT
from .images import LoadRGBImage
from .long_tail import LongTailDataset
from .nico import NICO
from .split_sampler import SplitSampler

__all__ = [
    'NICO',
    'CIFARArrays',
    'ClassSampler',
    'ContextDigits',
    'ContextScenes',
    'ImageFolder',
    'ImageNetLT',
    'LoadRGBImage',
    'LongTailDataset',
    'SplitSampler',
]
