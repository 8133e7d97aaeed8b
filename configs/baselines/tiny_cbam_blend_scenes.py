# CBAM with CaaM's sampler, and whole images blended: nothing here uses the model's attention as a mask.
_base_ = './tiny_cbam_swap_scenes.py'

model = dict(intervention=dict(context_area=0))
