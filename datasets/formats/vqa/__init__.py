"""The files of VQA, of Antol et al. (2015) and Goyal et al. (2017)."""
