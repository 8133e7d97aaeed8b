# Written by tools/benchmarks/pages.py.
Collections:
- Name: De-confound-TDE
  Paper:
    Title: Long-Tailed Classification by Keeping the Good and Removing the Bad Momentum
      Causal Effect
    URL: https://arxiv.org/abs/2009.12991
  README: configs/tde/README.md
Models:
- Name: resnet32_strong_cifar100lt_ir100
  In Collection: De-confound-TDE
  Config: configs/tde/resnet32_strong_cifar100lt_ir100.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Top 1 Accuracy: 51.9
- Name: resnet32_tde_cifar100lt_ir10
  In Collection: De-confound-TDE
  Config: configs/tde/resnet32_tde_cifar100lt_ir10.py
- Name: resnet32_tde_cifar100lt_ir100
  In Collection: De-confound-TDE
  Config: configs/tde/resnet32_tde_cifar100lt_ir100.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Top 1 Accuracy: 44.5
- Name: resnet32_tde_cifar100lt_ir50
  In Collection: De-confound-TDE
  Config: configs/tde/resnet32_tde_cifar100lt_ir50.py
- Name: resnet32_tde_cifar10lt_ir10
  In Collection: De-confound-TDE
  Config: configs/tde/resnet32_tde_cifar10lt_ir10.py
- Name: resnet32_tde_cifar10lt_ir100
  In Collection: De-confound-TDE
  Config: configs/tde/resnet32_tde_cifar10lt_ir100.py
- Name: resnet32_tde_cifar10lt_ir50
  In Collection: De-confound-TDE
  Config: configs/tde/resnet32_tde_cifar10lt_ir50.py
- Name: resnext50_capsule_tde_imagenetlt
  In Collection: De-confound-TDE
  Config: configs/tde/resnext50_capsule_tde_imagenetlt.py
- Name: resnext50_cosine_tde_imagenetlt
  In Collection: De-confound-TDE
  Config: configs/tde/resnext50_cosine_tde_imagenetlt.py
- Name: resnext50_tde_imagenetlt
  In Collection: De-confound-TDE
  Config: configs/tde/resnext50_tde_imagenetlt.py
- Name: tiny_capsule_cifar100lt
  In Collection: De-confound-TDE
  Config: configs/tde/tiny_capsule_cifar100lt.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Top 1 Accuracy: 26.4
- Name: tiny_capsule_tde_cifar100lt
  In Collection: De-confound-TDE
  Config: configs/tde/tiny_capsule_tde_cifar100lt.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Top 1 Accuracy: 31.1
- Name: tiny_cosine_cifar100lt
  In Collection: De-confound-TDE
  Config: configs/tde/tiny_cosine_cifar100lt.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Top 1 Accuracy: 28.0
- Name: tiny_cosine_tde_cifar100lt
  In Collection: De-confound-TDE
  Config: configs/tde/tiny_cosine_tde_cifar100lt.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Top 1 Accuracy: 32.4
- Name: tiny_deconfound_cifar100lt
  In Collection: De-confound-TDE
  Config: configs/tde/tiny_deconfound_cifar100lt.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Top 1 Accuracy: 28.0
- Name: tiny_strong_fish
  In Collection: De-confound-TDE
  Config: configs/tde/tiny_strong_fish.py
  Results:
  - Task: Image Classification
    Dataset: Fish4Knowledge
    Metrics:
      Balanced Accuracy: 70.6
- Name: tiny_tde_cifar100lt
  In Collection: De-confound-TDE
  Config: configs/tde/tiny_tde_cifar100lt.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Top 1 Accuracy: 32.2
- Name: tiny_tde_cifar100lt_skewed
  In Collection: De-confound-TDE
  Config: configs/tde/tiny_tde_cifar100lt_skewed.py
  Results:
  - Task: Image Classification
    Dataset: CIFAR-100-LT
    Metrics:
      Top 1 Accuracy: 52.9
- Name: tiny_tde_fish
  In Collection: De-confound-TDE
  Config: configs/tde/tiny_tde_fish.py
  Results:
  - Task: Image Classification
    Dataset: Fish4Knowledge
    Metrics:
      Balanced Accuracy: 66.2
