Collections:
- Name: TSM with VLT
  README: configs/tsm/README.md
Models:
- Name: tsm-vlt_imagenet-pretrained-r18_1xb15-4to16-16e_fights-rgb
  Config: configs/tsm/tsm-vlt_imagenet-pretrained-r18_1xb15-4to16-16e_fights-rgb.py
  In Collection: TSM with VLT
  Metadata:
    Training Data: Surveillance Camera Fight Dataset
- Name: tsm-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_diving48-rgb
  Config: configs/tsm/tsm-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_diving48-rgb.py
  In Collection: TSM with VLT
  Metadata:
    Training Data: Diving48
- Name: tsm-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_gym99-rgb
  Config: configs/tsm/tsm-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_gym99-rgb.py
  In Collection: TSM with VLT
  Metadata:
    Training Data: Gym99
- Name: tsm-vlt_imagenet-pretrained-r50_1xb32-8to16-40e_diving48-rgb
  Config: configs/tsm/tsm-vlt_imagenet-pretrained-r50_1xb32-8to16-40e_diving48-rgb.py
  In Collection: TSM with VLT
  Metadata:
    Training Data: Diving48
- Name: tsm-vlt_imagenet-pretrained-r50_1xb32-8to16-40e_sthv1-rgb
  Config: configs/tsm/tsm-vlt_imagenet-pretrained-r50_1xb32-8to16-40e_sthv1-rgb.py
  In Collection: TSM with VLT
  Metadata:
    Training Data: Something-Something V1
