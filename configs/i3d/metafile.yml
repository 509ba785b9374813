Collections:
- Name: Inception I3D
  README: configs/i3d/README.md
Models:
- Name: 3d-convnet_64xb6-16x1x1-176e_kinetics400-rgb
  Config: configs/i3d/3d-convnet_64xb6-16x1x1-176e_kinetics400-rgb.py
  In Collection: Inception I3D
  Metadata:
    Training Data: Kinetics-400
- Name: 3d-fused_imagenet-pretrained_64xb6-5x10x1-176e_kinetics400-rgb-flow
  Config: configs/i3d/3d-fused_imagenet-pretrained_64xb6-5x10x1-176e_kinetics400-rgb-flow.py
  In Collection: Inception I3D
  Metadata:
    Training Data: Kinetics-400
- Name: convnet-lstm_imagenet-pretrained_64xb6-25x5x1-176e_kinetics400-rgb
  Config: configs/i3d/convnet-lstm_imagenet-pretrained_64xb6-25x5x1-176e_kinetics400-rgb.py
  In Collection: Inception I3D
  Metadata:
    Training Data: Kinetics-400
- Name: i3d-inception-frozen_kinetics400-pretrained_16xb6-64x1x1-50e_hmdb51-rgb
  Config: configs/i3d/i3d-inception-frozen_kinetics400-pretrained_16xb6-64x1x1-50e_hmdb51-rgb.py
  In Collection: Inception I3D
  Metadata:
    Training Data: HMDB51
- Name: i3d-inception-frozen_kinetics400-pretrained_16xb6-64x1x1-50e_ucf101-rgb
  Config: configs/i3d/i3d-inception-frozen_kinetics400-pretrained_16xb6-64x1x1-50e_ucf101-rgb.py
  In Collection: Inception I3D
  Metadata:
    Training Data: UCF101
- Name: i3d-inception-vlt_imagenet-pretrained_64xb6-32to64-176e_kinetics400-rgb
  Config: configs/i3d/i3d-inception-vlt_imagenet-pretrained_64xb6-32to64-176e_kinetics400-rgb.py
  In Collection: Inception I3D
  Metadata:
    Training Data: Kinetics-400
- Name: i3d-inception_imagenet-pretrained_64xb6-64x1x1-176e_kinetics400-flow
  Config: configs/i3d/i3d-inception_imagenet-pretrained_64xb6-64x1x1-176e_kinetics400-flow.py
  In Collection: Inception I3D
  Metadata:
    Training Data: Kinetics-400
- Name: i3d-inception_imagenet-pretrained_64xb6-64x1x1-176e_kinetics400-rgb
  Config: configs/i3d/i3d-inception_imagenet-pretrained_64xb6-64x1x1-176e_kinetics400-rgb.py
  In Collection: Inception I3D
  Metadata:
    Training Data: Kinetics-400
- Name: i3d-inception_kinetics400-pretrained_16xb6-64x1x1-50e_hmdb51-flow
  Config: configs/i3d/i3d-inception_kinetics400-pretrained_16xb6-64x1x1-50e_hmdb51-flow.py
  In Collection: Inception I3D
  Metadata:
    Training Data: HMDB51
- Name: i3d-inception_kinetics400-pretrained_16xb6-64x1x1-50e_hmdb51-rgb
  Config: configs/i3d/i3d-inception_kinetics400-pretrained_16xb6-64x1x1-50e_hmdb51-rgb.py
  In Collection: Inception I3D
  Metadata:
    Training Data: HMDB51
- Name: i3d-inception_kinetics400-pretrained_16xb6-64x1x1-50e_ucf101-flow
  Config: configs/i3d/i3d-inception_kinetics400-pretrained_16xb6-64x1x1-50e_ucf101-flow.py
  In Collection: Inception I3D
  Metadata:
    Training Data: UCF101
- Name: i3d-inception_kinetics400-pretrained_16xb6-64x1x1-50e_ucf101-rgb
  Config: configs/i3d/i3d-inception_kinetics400-pretrained_16xb6-64x1x1-50e_ucf101-rgb.py
  In Collection: Inception I3D
  Metadata:
    Training Data: UCF101
- Name: two-stream_imagenet-pretrained_64xb6-1x1x1-176e_kinetics400-rgb-flow
  Config: configs/i3d/two-stream_imagenet-pretrained_64xb6-1x1x1-176e_kinetics400-rgb-flow.py
  In Collection: Inception I3D
  Metadata:
    Training Data: Kinetics-400
