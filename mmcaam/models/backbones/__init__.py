from .caam_resnet import CaaMResNet
from .cbam_resnet import CBAMResNet
from .local_net import LocalNet

__all__ = ['CBAMResNet', 'CaaMResNet', 'LocalNet']
