Import:
- configs/tpconv/metafile.yml
- configs/tsm/metafile.yml
- configs/mvf/metafile.yml
- configs/action/metafile.yml
- configs/baselines/metafile.yml
- configs/i3d/metafile.yml
