# The paper's recipe: K = 2, τ = 16, γ = 1/32, μ = 0.9.
_base_ = '../baselines/resnet32_ce_cifar100lt_ir100.py'

model = dict(head=dict(type='TDEHead', layer=dict(type='NormalizedLayer', groups=2, gamma=1 / 32), alpha=1.5))
# With a fixed α, the hook only reports its choice and plots the curve.
custom_hooks = [dict(type='AlphaHook', prior='balanced')]
