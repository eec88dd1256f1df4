site_name: evertag
site_dir: build/site
use_directory_urls: false

theme:
  name: readthedocs
  highlightjs: false # The theme would fetch it from the network.

hooks:
  - scripts/docs_hooks.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            show_if_no_docstring: true
            show_signature_annotations: true
            separate_signature: true
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]
            docstring_section_style: list
            docstring_options:
              warn_unknown_params: false # One line may describe several arguments.
              warn_missing_types: false

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - index.md
  - tutorial.md
  - glossary.md
  - Guides:
      - guides/learning.md
      - guides/rules.md
      - guides/teaching.md
      - guides/describing.md
      - guides/packs.md
      - guides/models.md
      - guides/documents.md
      - guides/tagging.md
      - guides/spreadsheets.md
      - guides/redaction.md
      - guides/evaluating.md
      - guides/speed.md
      - guides/serving.md
      - guides/integrations.md
  - How it works:
      - how-it-works/packs.md
      - how-it-works/splitting.md
      - architecture.md
  - Reference:
      - reference/commands.md
      - reference/python.md
      - reference/formats.md
      - reference/model-format.md
  - Research:
      - research/fine-tuning.md
      - research/span-rescoring.md
      - research/methods.md
      - research/bench.md
      - research/packs-accuracy.md
      - research/teaching.md
      - research/documents.md
      - research/redaction.md
      - research/accuracy.md
      - research/performance.md
      - research/reproducing.md
