Collections:
- Name: Variable-length baselines
  README: configs/baselines/README.md
Models:
- Name: tpconv-ffn_imagenet-pretrained-r18_1xb32-4to16-40e_diving48-rgb
  Config: configs/baselines/tpconv-ffn_imagenet-pretrained-r18_1xb32-4to16-40e_diving48-rgb.py
  In Collection: Variable-length baselines
  Metadata:
    Training Data: Diving48
- Name: tpconv-fixed_imagenet-pretrained-r18_1xb32-16-40e_diving48-rgb
  Config: configs/baselines/tpconv-fixed_imagenet-pretrained-r18_1xb32-16-40e_diving48-rgb.py
  In Collection: Variable-length baselines
  Metadata:
    Training Data: Diving48
- Name: tpconv-mutualnet_imagenet-pretrained-r18_1xb32-6to16-40e_diving48-rgb
  Config: configs/baselines/tpconv-mutualnet_imagenet-pretrained-r18_1xb32-6to16-40e_diving48-rgb.py
  In Collection: Variable-length baselines
  Metadata:
    Training Data: Diving48
- Name: tpconv-vvlt-epoch_imagenet-pretrained-r18_1xb32-8to16-40e_diving48-rgb
  Config: configs/baselines/tpconv-vvlt-epoch_imagenet-pretrained-r18_1xb32-8to16-40e_diving48-rgb.py
  In Collection: Variable-length baselines
  Metadata:
    Training Data: Diving48
- Name: tpconv-vvlt-iter_imagenet-pretrained-r18_1xb32-8to16-40e_diving48-rgb
  Config: configs/baselines/tpconv-vvlt-iter_imagenet-pretrained-r18_1xb32-8to16-40e_diving48-rgb.py
  In Collection: Variable-length baselines
  Metadata:
    Training Data: Diving48
