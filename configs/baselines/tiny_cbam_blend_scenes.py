# CBAM with CaaM's sampler, and whole images tinted and blended: no attention mask is used.
_base_ = './tiny_cbam_swap_scenes.py'

model = dict(intervention=dict(context_area=0))
