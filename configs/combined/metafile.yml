# Written by tools/benchmarks/pages.py.
Collections:
- Name: CaaM, TDE and DDE
  README: configs/combined/README.md
Models:
- Name: resnet18_caam_dde_imagenette
  In Collection: CaaM, TDE and DDE
  Config: configs/combined/resnet18_caam_dde_imagenette.py
  Results:
  - Task: Image Classification
    Dataset: ImagenetteContexts
    Metrics:
      Average Incremental Accuracy: 36.9
- Name: resnet18_caam_tde_dde_imagenette
  In Collection: CaaM, TDE and DDE
  Config: configs/combined/resnet18_caam_tde_dde_imagenette.py
  Results:
  - Task: Image Classification
    Dataset: ImagenetteContexts
    Metrics:
      Average Incremental Accuracy: 35.1
- Name: resnet18_caam_tde_imagenette
  In Collection: CaaM, TDE and DDE
  Config: configs/combined/resnet18_caam_tde_imagenette.py
  Results:
  - Task: Image Classification
    Dataset: ImagenetteContexts
    Metrics:
      Average Incremental Accuracy: 35.2
- Name: resnet18_replay_imagenette
  In Collection: CaaM, TDE and DDE
  Config: configs/combined/resnet18_replay_imagenette.py
  Results:
  - Task: Image Classification
    Dataset: ImagenetteContexts
    Metrics:
      Average Incremental Accuracy: 26.8
- Name: resnet18_tde_dde_imagenette
  In Collection: CaaM, TDE and DDE
  Config: configs/combined/resnet18_tde_dde_imagenette.py
  Results:
  - Task: Image Classification
    Dataset: ImagenetteContexts
    Metrics:
      Average Incremental Accuracy: 28.8
- Name: resnet32_tde_dde_cifar100lt_ordered
  In Collection: CaaM, TDE and DDE
  Config: configs/combined/resnet32_tde_dde_cifar100lt_ordered.py
- Name: resnet32_tde_dde_cifar100lt_shuffled
  In Collection: CaaM, TDE and DDE
  Config: configs/combined/resnet32_tde_dde_cifar100lt_shuffled.py
- Name: tiny_caam_dde_scenes
  In Collection: CaaM, TDE and DDE
  Config: configs/combined/tiny_caam_dde_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Average Incremental Accuracy: 50.9
- Name: tiny_caam_tde_dde_scenes
  In Collection: CaaM, TDE and DDE
  Config: configs/combined/tiny_caam_tde_dde_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Average Incremental Accuracy: 51.6
- Name: tiny_caam_tde_scenes
  In Collection: CaaM, TDE and DDE
  Config: configs/combined/tiny_caam_tde_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Average Incremental Accuracy: 51.3
- Name: tiny_replay_scenes
  In Collection: CaaM, TDE and DDE
  Config: configs/combined/tiny_replay_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Average Incremental Accuracy: 40.0
- Name: tiny_tde_dde_cifar100lt_ordered
  In Collection: CaaM, TDE and DDE
  Config: configs/combined/tiny_tde_dde_cifar100lt_ordered.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Average Incremental Accuracy: 36.2
- Name: tiny_tde_dde_cifar100lt_shuffled
  In Collection: CaaM, TDE and DDE
  Config: configs/combined/tiny_tde_dde_cifar100lt_shuffled.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Average Incremental Accuracy: 29.7
- Name: tiny_tde_dde_fish_shuffled
  In Collection: CaaM, TDE and DDE
  Config: configs/combined/tiny_tde_dde_fish_shuffled.py
  Results:
  - Task: Image Classification
    Dataset: Fish4Knowledge
    Metrics:
      Balanced Average Incremental Accuracy: 55.6
- Name: tiny_tde_dde_scenes
  In Collection: CaaM, TDE and DDE
  Config: configs/combined/tiny_tde_dde_scenes.py
  Results:
  - Task: Image Classification
    Dataset: ContextScenes
    Metrics:
      Average Incremental Accuracy: 48.4
