# Context labels: in validation, whose images the classifier is fitted on. They include the unseen contexts.
_base_ = 'tiny_cbam_scenes.py'

custom_hooks = [dict(type='RefitHook', refit=dict(type='GroupBalancedRefit'))]
