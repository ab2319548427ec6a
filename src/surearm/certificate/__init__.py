"""The only place that may say "certified". Live experiments, `analyze` and simulations all come here."""
