site_name: glassnet
theme: readthedocs
nav:
  - index.md
  - tutorial.md
  - how-it-works.md
  - commands.md
  - data.md
  - photos.md
  - text.md
  - autoencoders.md
  - recipes.md
  - python.md
  - report.md
  - lab.md
  - playground.md
  - studies.md
  - robustness.md
  - auditing.md
  - handwriting.md
  - sklearn.md
  - exchange.md
  - glossary.md
  - api.md
  - performance.md
  - architecture.md
validation:
  links:
    not_found: info # Some lead to the repository's other files. tests/test_docs.py checks them all.
    unrecognized_links: info
markdown_extensions:
  - pymdownx.superfences
  - pymdownx.arithmatex: { generic: true }
extra_javascript:
  - https://cdnjs.cloudflare.com/ajax/libs/mathjax/3.2.2/es5/tex-chtml.min.js
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: null
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            separate_signature: true
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
