Import:
  - configs/apr/metafile.yml
