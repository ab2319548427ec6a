"""Pages and pictures. A result lays itself out once, as a `Document`, which HTML and Matplotlib both draw."""
