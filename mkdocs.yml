site_name: fastmaxent
site_dir: build/site
strict: true
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: readthedocs

nav:
  - index.md
  - installing.md
  - guide.md
  - moving.md
  - command-line.md
  - file-formats.md
  - large-data.md
  - backend.md
  - nltk.md
  - plots.md
  - solvers.md
  - maximum-entropy.md
  - benchmarks.md
  - api.md
  - architecture.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.superfences # code blocks inside lists

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            extensions: [docs/exports.py]
            filters: public
            heading_level: 2
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
