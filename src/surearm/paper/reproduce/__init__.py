"""The experiments of the paper (arXiv:2610.20997, section 7 and appendix K)."""
