from .cifar import CIFARArrays
from .context_digits import ContextDigits
from .context_scenes import ContextScenes
from .images import LoadRGBImage
from .nico import NICO
from .split_sampler import SplitSampler

__all__ = ['NICO', 'CIFARArrays', 'ContextDigits', 'ContextScenes', 'LoadRGBImage', 'SplitSampler']
