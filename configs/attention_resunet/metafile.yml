Collections:
- Name: Attention Res-Unet
  README: configs/attention_resunet/README.md
  Metadata:
    Task: Shadow Detection
Models:
- Name: resunet-attention_sbu
  In Collection: Attention Res-Unet
  Config: configs/attention_resunet/ablations/resunet-attention_sbu.py
- Name: resunet_sbu
  In Collection: Attention Res-Unet
  Config: configs/attention_resunet/ablations/resunet_sbu.py
- Name: unet_sample
  In Collection: Attention Res-Unet
  Config: configs/attention_resunet/ablations/unet_sample.py
- Name: unet_sbu
  In Collection: Attention Res-Unet
  Config: configs/attention_resunet/ablations/unet_sbu.py
- Name: attention-resunet-r50_sample
  In Collection: Attention Res-Unet
  Config: configs/attention_resunet/attention-resunet-r50_sample.py
- Name: attention-resunet-r50_sbu
  In Collection: Attention Res-Unet
  Config: configs/attention_resunet/attention-resunet-r50_sbu.py
- Name: attention-resunet_istd
  In Collection: Attention Res-Unet
  Config: configs/attention_resunet/attention-resunet_istd.py
- Name: attention-resunet_sbu
  In Collection: Attention Res-Unet
  Config: configs/attention_resunet/attention-resunet_sbu.py
- Name: resunet-r50_sample
  In Collection: Attention Res-Unet
  Config: configs/attention_resunet/resunet-r50_sample.py
