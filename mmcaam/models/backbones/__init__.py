from .caam_resnet import CaaMResNet
from .cbam_resnet import CBAMResNet
from .cifar_resnet import CIFARResNet
from .local_net import LocalNet

__all__ = ['CBAMResNet', 'CIFARResNet', 'CaaMResNet', 'LocalNet']
