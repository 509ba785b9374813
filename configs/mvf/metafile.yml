Collections:
- Name: MVFNet
  README: configs/mvf/README.md
Models:
- Name: mvf-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_diving48-rgb
  Config: configs/mvf/mvf-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_diving48-rgb.py
  In Collection: MVFNet
  Metadata:
    Training Data: Diving48
- Name: mvf-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_gym99-rgb
  Config: configs/mvf/mvf-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_gym99-rgb.py
  In Collection: MVFNet
  Metadata:
    Training Data: Gym99
- Name: mvf-vlt_imagenet-pretrained-r50_1xb32-8to16-40e_sthv1-rgb
  Config: configs/mvf/mvf-vlt_imagenet-pretrained-r50_1xb32-8to16-40e_sthv1-rgb.py
  In Collection: MVFNet
  Metadata:
    Training Data: Something-Something V1
