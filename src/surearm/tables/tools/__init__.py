"""The results of other tools, read with no options. `layouts` says what each tool writes."""
