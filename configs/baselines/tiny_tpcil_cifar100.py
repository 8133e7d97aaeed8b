_base_ = 'tiny_lucir_cifar100.py'

model = dict(losses=dict(features=None, ranking=None, topology=dict(type='TopologyTerm', edges=32)))
# This graph has a tenth of the paper config's vertices, so an image pulls fewer.
memory = dict(type='GraphMemory', reach=2)
custom_hooks = [*_base_.custom_hooks, dict(type='TopologyHook')]
# Five exemplars a class hold the features only loosely, and validation prefers a very low rate.
incremental = dict(later=dict(lr_factor=1e-3))
