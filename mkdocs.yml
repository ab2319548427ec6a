site_name: surearm
strict: true
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  anchors: warn
nav:
  - index.md
  - Guides: [guides/headlines.md, guides/latency.md, guides/prompts.md]
  - Using it:
      - planning.md
      - simulation.md
      - run.md
      - experiments.md
      - files.md
      - storage.md
      - verdict.md
      - own-rule.md
      - reference.md
      - limits.md
  - Evidence:
      - method.md
      - optimistic.md
      - false-rates.md
      - benchmarks.md
      - comparison.md
      - theory.md
      - paper.md
  - Developing: [architecture.md]
