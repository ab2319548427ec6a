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
  - Guides: [guides/prompts.md, guides/headlines.md, guides/latency.md, guides/gate.md, verdict.md]
  - Reference: [reference.md, files.md, tools.md, planning.md, simulation.md, run.md, experiments.md, storage.md]
  - Evidence: [evidence.md, comparison.md, method.md, paper.md]
  - Extending: [own-rule.md, architecture.md]
