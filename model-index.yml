Import:
  - configs/apr/metafile.yml
  - configs/attention_resunet/metafile.yml
  - configs/dodnet/metafile.yml
  - configs/rgbt_yolov5/metafile.yml
