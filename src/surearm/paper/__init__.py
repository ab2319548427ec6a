"""The Halve-Then-Greedy paper, arXiv:2610.20997: its bounds and its experiments."""
