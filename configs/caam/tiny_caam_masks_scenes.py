# The causal stream's attention masks the swap, and the less attended half of each image is replaced.
_base_ = './tiny_caam_scenes.py'

model = dict(intervention=dict(context_area=0.5))
