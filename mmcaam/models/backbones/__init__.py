from .caam_resnet import CaaMResNet
from .cbam_resnet import CBAMResNet
from .cifar_resnet import CIFARResNet
from .local_net import LocalNet
from .signed_resnet import SignedResNet

__all__ = ['CBAMResNet', 'CIFARResNet', 'CaaMResNet', 'LocalNet', 'SignedResNet']
