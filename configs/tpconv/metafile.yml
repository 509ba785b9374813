Collections:
- Name: TP-Conv
  README: configs/tpconv/README.md
Models:
- Name: tpconv-vlt_imagenet-pretrained-r18_1xb15-4to16-16e_fights-rgb
  Config: configs/tpconv/tpconv-vlt_imagenet-pretrained-r18_1xb15-4to16-16e_fights-rgb.py
  In Collection: TP-Conv
  Metadata:
    Training Data: Surveillance Camera Fight Dataset
- Name: tpconv-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_diving48-rgb
  Config: configs/tpconv/tpconv-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_diving48-rgb.py
  In Collection: TP-Conv
  Metadata:
    Training Data: Diving48
- Name: tpconv-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_gym288-rgb
  Config: configs/tpconv/tpconv-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_gym288-rgb.py
  In Collection: TP-Conv
  Metadata:
    Training Data: Gym288
- Name: tpconv-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_gym99-rgb
  Config: configs/tpconv/tpconv-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_gym99-rgb.py
  In Collection: TP-Conv
  Metadata:
    Training Data: Gym99
- Name: tpconv-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_haa500-rgb
  Config: configs/tpconv/tpconv-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_haa500-rgb.py
  In Collection: TP-Conv
  Metadata:
    Training Data: HAA500
- Name: tpconv-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_hmdb51-rgb
  Config: configs/tpconv/tpconv-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_hmdb51-rgb.py
  In Collection: TP-Conv
  Metadata:
    Training Data: HMDB51
- Name: tpconv-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_ucf101-rgb
  Config: configs/tpconv/tpconv-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_ucf101-rgb.py
  In Collection: TP-Conv
  Metadata:
    Training Data: UCF101
