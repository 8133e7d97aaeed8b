# Context labels: in validation, whose images the classifier is fitted on.
_base_ = 'resnet50_ce_waterbirds.py'

custom_hooks = [dict(type='RefitHook', refit=dict(type='GroupBalancedRefit'))]
