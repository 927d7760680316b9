Collections:
- Name: APR
  README: configs/apr/README.md
  Metadata:
    Task: Shadow Detection
Models:
- Name: apr-cbam_sbu
  In Collection: APR
  Config: configs/apr/ablations/apr-cbam_sbu.py
- Name: apr-conv-cbam_sbu
  In Collection: APR
  Config: configs/apr/ablations/apr-conv-cbam_sbu.py
- Name: apr-no-dense_sbu
  In Collection: APR
  Config: configs/apr/ablations/apr-no-dense_sbu.py
- Name: apr-resnet_sbu
  In Collection: APR
  Config: configs/apr/ablations/apr-resnet_sbu.py
- Name: apr-lite_sample
  In Collection: APR
  Config: configs/apr/apr-lite_sample.py
- Name: apr-lite_sbu
  In Collection: APR
  Config: configs/apr/apr-lite_sbu.py
- Name: apr-resnet_sample
  In Collection: APR
  Config: configs/apr/apr-resnet_sample.py
- Name: apr_sample
  In Collection: APR
  Config: configs/apr/apr_sample.py
- Name: apr_sbu
  In Collection: APR
  Config: configs/apr/apr_sbu.py
