Collections:
- Name: DODNet
  README: configs/dodnet/README.md
  Metadata:
    Task: Change Detection
Models:
- Name: dodnet-bam_drops
  In Collection: DODNet
  Config: configs/dodnet/ablations/dodnet-bam_drops.py
- Name: dodnet-cbam_drops
  In Collection: DODNet
  Config: configs/dodnet/ablations/dodnet-cbam_drops.py
- Name: dodnet-conv-unit_drops
  In Collection: DODNet
  Config: configs/dodnet/ablations/dodnet-conv-unit_drops.py
- Name: dodnet-no-neck_drops
  In Collection: DODNet
  Config: configs/dodnet/ablations/dodnet-no-neck_drops.py
- Name: dodnet-unsupervised_drops
  In Collection: DODNet
  Config: configs/dodnet/ablations/dodnet-unsupervised_drops.py
- Name: frame-difference_drops
  In Collection: DODNet
  Config: configs/dodnet/baselines/frame-difference_drops.py
- Name: gmm_drops
  In Collection: DODNet
  Config: configs/dodnet/baselines/gmm_drops.py
- Name: siamese-deeplabv3_drops
  In Collection: DODNet
  Config: configs/dodnet/baselines/siamese-deeplabv3_drops.py
- Name: siamese-drn_drops
  In Collection: DODNet
  Config: configs/dodnet/baselines/siamese-drn_drops.py
- Name: siamese-fcn_drops
  In Collection: DODNet
  Config: configs/dodnet/baselines/siamese-fcn_drops.py
- Name: siamese-unet_drops
  In Collection: DODNet
  Config: configs/dodnet/baselines/siamese-unet_drops.py
- Name: dodnet-s4_r50_short
  In Collection: DODNet
  Config: configs/dodnet/dodnet-s4_r50_short.py
- Name: dodnet_r50_drops
  In Collection: DODNet
  Config: configs/dodnet/dodnet_r50_drops.py
- Name: dodnet_r50_levir-cd
  In Collection: DODNet
  Config: configs/dodnet/dodnet_r50_levir-cd.py
- Name: dodnet_r50_short
  In Collection: DODNet
  Config: configs/dodnet/dodnet_r50_short.py
