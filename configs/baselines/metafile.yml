# Written by tools/benchmarks/pages.py.
Collections:
- Name: mmcaam baselines
  README: configs/baselines/README.md
Models:
- Name: resnet18_cbam_budget_nico
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_cbam_budget_nico.py
- Name: resnet18_cbam_imagenet9
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_cbam_imagenet9.py
- Name: resnet18_cbam_imagenette
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_cbam_imagenette.py
  Results:
  - Task: Image Classification
    Dataset: ImagenetteContexts
    Metrics:
      Top 1 Accuracy: 33.4
- Name: resnet18_cbam_imagenette_mild
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_cbam_imagenette_mild.py
  Results:
  - Task: Image Classification
    Dataset: ImagenetteContexts
    Metrics:
      Top 1 Accuracy: 56.6
- Name: resnet18_cbam_nico
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_cbam_nico.py
- Name: resnet18_ce_bar
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_ce_bar.py
  Results:
  - Task: Image Classification
    Dataset: BAR
    Metrics:
      Top 1 Accuracy: 62.0
- Name: resnet18_ce_imagenet9
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_ce_imagenet9.py
- Name: resnet18_ce_nico
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_ce_nico.py
- Name: resnet18_ce_office
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_ce_office.py
  Results:
  - Task: Image Classification
    Dataset: Office-Caltech
    Metrics:
      Top 1 Accuracy: 89.8
- Name: resnet18_cutout_imagenet9
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_cutout_imagenet9.py
- Name: resnet18_cutout_nico
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_cutout_nico.py
- Name: resnet18_irm_imagenet9
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_irm_imagenet9.py
- Name: resnet18_irm_nico
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_irm_nico.py
- Name: resnet18_lucir_imagenet_t10
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_lucir_imagenet_t10.py
- Name: resnet18_lucir_imagenet_t5
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_lucir_imagenet_t5.py
- Name: resnet18_lucir_imagenetsub_t10
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_lucir_imagenetsub_t10.py
- Name: resnet18_lucir_imagenetsub_t5
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_lucir_imagenetsub_t5.py
- Name: resnet18_mixup_imagenet9
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_mixup_imagenet9.py
- Name: resnet18_mixup_nico
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_mixup_nico.py
- Name: resnet18_podnet_imagenet_t10
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_podnet_imagenet_t10.py
- Name: resnet18_podnet_imagenet_t5
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_podnet_imagenet_t5.py
- Name: resnet18_podnet_imagenetsub_t10
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_podnet_imagenetsub_t10.py
- Name: resnet18_podnet_imagenetsub_t5
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_podnet_imagenetsub_t5.py
- Name: resnet18_rebias_imagenet9
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_rebias_imagenet9.py
- Name: resnet18_rebias_nico
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_rebias_nico.py
- Name: resnet18_rex_imagenet9
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_rex_imagenet9.py
- Name: resnet18_rex_nico
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_rex_nico.py
- Name: resnet18_rubi_imagenet9
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_rubi_imagenet9.py
- Name: resnet18_rubi_nico
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_rubi_nico.py
- Name: resnet18_unshuffle_imagenet9
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_unshuffle_imagenet9.py
- Name: resnet18_unshuffle_nico
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet18_unshuffle_nico.py
- Name: resnet32_ce_cifar100lt_ir100
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet32_ce_cifar100lt_ir100.py
- Name: resnet32_foster_cifar100_t5
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet32_foster_cifar100_t5.py
- Name: resnet32_lucir_cifar100_t10
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet32_lucir_cifar100_t10.py
- Name: resnet32_lucir_cifar100_t5
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet32_lucir_cifar100_t5.py
- Name: resnet32_lucir_cifar100_t5_r5
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet32_lucir_cifar100_t5_r5.py
- Name: resnet32_lucir_cifar100lt_ordered
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet32_lucir_cifar100lt_ordered.py
- Name: resnet32_lucir_gpa_cifar100lt_ordered
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet32_lucir_gpa_cifar100lt_ordered.py
- Name: resnet32_lucir_lws_cifar100lt_ordered
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet32_lucir_lws_cifar100lt_ordered.py
- Name: resnet32_mnemonics_cifar100_t10
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet32_mnemonics_cifar100_t10.py
- Name: resnet32_mnemonics_cifar100_t5
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet32_mnemonics_cifar100_t5.py
- Name: resnet32_podnet_cifar100_t10
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet32_podnet_cifar100_t10.py
- Name: resnet32_podnet_cifar100_t5
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet32_podnet_cifar100_t5.py
- Name: resnet32_podnet_cifar100_t5_r5
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet32_podnet_cifar100_t5_r5.py
- Name: resnet32_podnet_lws_cifar100lt_ordered
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet32_podnet_lws_cifar100lt_ordered.py
- Name: resnet32_reweighting_cifar100lt_ordered
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet32_reweighting_cifar100lt_ordered.py
- Name: resnet32_reweighting_gpa_cifar100lt_ordered
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet32_reweighting_gpa_cifar100lt_ordered.py
- Name: resnet32_tpcil_cifar100_t10
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet32_tpcil_cifar100_t10.py
- Name: resnet32_tpcil_cifar100_t5
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet32_tpcil_cifar100_t5.py
- Name: resnet50_ce_waterbirds
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet50_ce_waterbirds.py
- Name: resnet50_dfr_waterbirds
  In Collection: mmcaam baselines
  Config: configs/baselines/resnet50_dfr_waterbirds.py
- Name: resnext50_ce_imagenetlt
  In Collection: mmcaam baselines
  Config: configs/baselines/resnext50_ce_imagenetlt.py
- Name: t2t7_ce_imagenet9
  In Collection: mmcaam baselines
  Config: configs/baselines/t2t7_ce_imagenet9.py
- Name: t2t7_ce_nico
  In Collection: mmcaam baselines
  Config: configs/baselines/t2t7_ce_nico.py
- Name: t2t7_cutout_imagenet9
  In Collection: mmcaam baselines
  Config: configs/baselines/t2t7_cutout_imagenet9.py
- Name: t2t7_cutout_nico
  In Collection: mmcaam baselines
  Config: configs/baselines/t2t7_cutout_nico.py
- Name: t2t7_irm_imagenet9
  In Collection: mmcaam baselines
  Config: configs/baselines/t2t7_irm_imagenet9.py
- Name: t2t7_irm_nico
  In Collection: mmcaam baselines
  Config: configs/baselines/t2t7_irm_nico.py
- Name: t2t7_mixup_imagenet9
  In Collection: mmcaam baselines
  Config: configs/baselines/t2t7_mixup_imagenet9.py
- Name: t2t7_mixup_nico
  In Collection: mmcaam baselines
  Config: configs/baselines/t2t7_mixup_nico.py
- Name: t2t7_rebias_imagenet9
  In Collection: mmcaam baselines
  Config: configs/baselines/t2t7_rebias_imagenet9.py
- Name: t2t7_rebias_nico
  In Collection: mmcaam baselines
  Config: configs/baselines/t2t7_rebias_nico.py
- Name: t2t7_rex_imagenet9
  In Collection: mmcaam baselines
  Config: configs/baselines/t2t7_rex_imagenet9.py
- Name: t2t7_rex_nico
  In Collection: mmcaam baselines
  Config: configs/baselines/t2t7_rex_nico.py
- Name: t2t7_rubi_imagenet9
  In Collection: mmcaam baselines
  Config: configs/baselines/t2t7_rubi_imagenet9.py
- Name: t2t7_rubi_nico
  In Collection: mmcaam baselines
  Config: configs/baselines/t2t7_rubi_nico.py
- Name: t2t7_unshuffle_imagenet9
  In Collection: mmcaam baselines
  Config: configs/baselines/t2t7_unshuffle_imagenet9.py
- Name: t2t7_unshuffle_nico
  In Collection: mmcaam baselines
  Config: configs/baselines/t2t7_unshuffle_nico.py
- Name: tiny_afr_scenes
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_afr_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Top 1 Accuracy: 59.7
- Name: tiny_balanced_softmax_cifar100lt
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_balanced_softmax_cifar100lt.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Top 1 Accuracy: 32.9
- Name: tiny_bbn_cifar100lt
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_bbn_cifar100lt.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Top 1 Accuracy: 20.5
- Name: tiny_bic_cifar100
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_bic_cifar100.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100
    Metrics:
      Average Incremental Accuracy: 48.5
- Name: tiny_cbam_digits
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_cbam_digits.py
- Name: tiny_cbam_masks_scenes
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_cbam_masks_scenes.py
- Name: tiny_cbam_scenes
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_cbam_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Top 1 Accuracy: 61.3
- Name: tiny_cbam_scenes_mild
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_cbam_scenes_mild.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Top 1 Accuracy: 74.6
- Name: tiny_cbam_swap_scenes
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_cbam_swap_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Top 1 Accuracy: 66.4
- Name: tiny_cbam_tuned_scenes
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_cbam_tuned_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Top 1 Accuracy: 61.6
- Name: tiny_ce_cifar100lt
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_ce_cifar100lt.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Top 1 Accuracy: 27.7
- Name: tiny_ce_fish
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_ce_fish.py
  Results:
  - Task: Image Classification
    Dataset: Fish4Knowledge
    Metrics:
      Balanced Accuracy: 52.2
- Name: tiny_class_balanced_cifar100lt
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_class_balanced_cifar100lt.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Top 1 Accuracy: 23.8
- Name: tiny_class_means_cifar100
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_class_means_cifar100.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100
    Metrics:
      Average Incremental Accuracy: 46.8
- Name: tiny_crlr_scenes
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_crlr_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Top 1 Accuracy: 61.7
- Name: tiny_crt_cifar100lt
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_crt_cifar100lt.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Top 1 Accuracy: 32.8
- Name: tiny_cutout_scenes
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_cutout_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Top 1 Accuracy: 60.2
- Name: tiny_dfr_scenes
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_dfr_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Top 1 Accuracy: 71.8
- Name: tiny_dvd_scenes
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_dvd_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Top 1 Accuracy: 60.9
- Name: tiny_dwr_scenes
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_dwr_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Top 1 Accuracy: 61.8
- Name: tiny_eql_cifar100lt
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_eql_cifar100lt.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Top 1 Accuracy: 28.7
- Name: tiny_ewc_cifar100
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_ewc_cifar100.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100
    Metrics:
      Average Incremental Accuracy: 42.7
- Name: tiny_finetune_cifar100
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_finetune_cifar100.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100
    Metrics:
      Average Incremental Accuracy: 18.8
- Name: tiny_focal_cifar100lt
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_focal_cifar100lt.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Top 1 Accuracy: 27.4
- Name: tiny_foster_cifar100
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_foster_cifar100.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100
    Metrics:
      Average Incremental Accuracy: 43.6
- Name: tiny_groupdro_scenes
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_groupdro_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Top 1 Accuracy: 56.3
- Name: tiny_icarl_cifar100
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_icarl_cifar100.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100
    Metrics:
      Average Incremental Accuracy: 45.5
- Name: tiny_irm_scenes
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_irm_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Top 1 Accuracy: 63.8
- Name: tiny_irm_true_scenes
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_irm_true_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Top 1 Accuracy: 61.0
- Name: tiny_joint_cifar100
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_joint_cifar100.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100
    Metrics:
      Average Incremental Accuracy: 65.5
- Name: tiny_jtt_scenes
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_jtt_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Top 1 Accuracy: 64.1
- Name: tiny_ldam_drw_cifar100lt
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_ldam_drw_cifar100lt.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Top 1 Accuracy: 31.3
- Name: tiny_lff_scenes
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_lff_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Top 1 Accuracy: 60.6
- Name: tiny_logit_adjusted_cifar100lt
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_logit_adjusted_cifar100lt.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Top 1 Accuracy: 32.8
- Name: tiny_logit_adjusted_fish
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_logit_adjusted_fish.py
  Results:
  - Task: Image Classification
    Dataset: Fish4Knowledge
    Metrics:
      Balanced Accuracy: 67.7
- Name: tiny_lucir_cifar100
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_lucir_cifar100.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100
    Metrics:
      Average Incremental Accuracy: 46.8
- Name: tiny_lucir_cifar100lt_ordered
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_lucir_cifar100lt_ordered.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Average Incremental Accuracy: 33.6
- Name: tiny_lucir_cifar100lt_shuffled
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_lucir_cifar100lt_shuffled.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Average Incremental Accuracy: 25.8
- Name: tiny_lucir_gpa_cifar100lt_ordered
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_lucir_gpa_cifar100lt_ordered.py
- Name: tiny_lucir_lws_cifar100lt_ordered
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_lucir_lws_cifar100lt_ordered.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Average Incremental Accuracy: 34.9
- Name: tiny_lwf_cifar100
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_lwf_cifar100.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100
    Metrics:
      Average Incremental Accuracy: 44.1
- Name: tiny_lws_cifar100lt
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_lws_cifar100lt.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Top 1 Accuracy: 32.6
- Name: tiny_mixup_cifar100lt
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_mixup_cifar100lt.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Top 1 Accuracy: 27.0
- Name: tiny_mixup_scenes
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_mixup_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Top 1 Accuracy: 61.2
- Name: tiny_mnemonics_cifar100
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_mnemonics_cifar100.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100
    Metrics:
      Average Incremental Accuracy: 48.5
- Name: tiny_ncm_cifar100lt
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_ncm_cifar100lt.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Top 1 Accuracy: 28.5
- Name: tiny_oltr_cifar100lt
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_oltr_cifar100lt.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Top 1 Accuracy: 32.5
- Name: tiny_podnet_cifar100
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_podnet_cifar100.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100
    Metrics:
      Average Incremental Accuracy: 49.0
- Name: tiny_podnet_lws_cifar100lt_ordered
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_podnet_lws_cifar100lt_ordered.py
- Name: tiny_rebias_scenes
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_rebias_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Top 1 Accuracy: 62.6
- Name: tiny_replay_cifar100
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_replay_cifar100.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100
    Metrics:
      Average Incremental Accuracy: 26.1
- Name: tiny_reweighting_cifar100lt_ordered
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_reweighting_cifar100lt_ordered.py
- Name: tiny_reweighting_gpa_cifar100lt_ordered
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_reweighting_gpa_cifar100lt_ordered.py
- Name: tiny_rex_scenes
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_rex_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Top 1 Accuracy: 64.1
- Name: tiny_rex_true_scenes
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_rex_true_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Top 1 Accuracy: 61.3
- Name: tiny_ridge_cifar100
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_ridge_cifar100.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100
    Metrics:
      Average Incremental Accuracy: 46.5
- Name: tiny_rubi_scenes
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_rubi_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Top 1 Accuracy: 63.9
- Name: tiny_tau_norm_cifar100lt
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_tau_norm_cifar100lt.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Top 1 Accuracy: 32.0
- Name: tiny_tpcil_cifar100
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_tpcil_cifar100.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100
    Metrics:
      Average Incremental Accuracy: 47.0
- Name: tiny_unshuffle_scenes
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_unshuffle_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Top 1 Accuracy: 64.3
- Name: tiny_unshuffle_true_scenes
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_unshuffle_true_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Top 1 Accuracy: 61.3
- Name: tiny_vit_scenes
  In Collection: mmcaam baselines
  Config: configs/baselines/tiny_vit_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Top 1 Accuracy: 32.3
