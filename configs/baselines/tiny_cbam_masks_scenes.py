# CBAM with CaaM's sampler and augmentation, and its own attention as the swap's mask.
_base_ = './tiny_cbam_swap_scenes.py'

model = dict(intervention=dict(context_area=0.5))
