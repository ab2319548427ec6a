"""The closed forms behind `surearm.theory`."""
