Collections:
- Name: ACTION-Net
  README: configs/action/README.md
Models:
- Name: action-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_diving48-rgb
  Config: configs/action/action-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_diving48-rgb.py
  In Collection: ACTION-Net
  Metadata:
    Training Data: Diving48
- Name: action-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_gym99-rgb
  Config: configs/action/action-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_gym99-rgb.py
  In Collection: ACTION-Net
  Metadata:
    Training Data: Gym99
