# CBAM at the rate that its three trials chose. The other baselines inherit the plain config's.
_base_ = 'tiny_cbam_scenes.py'

optim_wrapper = dict(optimizer=dict(lr=0.4))
