site_name: crowdweave
site_description: Answers you can act on, from the noisy labels of crowds, teams and model judges
hooks: [manual/hooks.py]
watch: [src, manual]
extra_css: [site.css]
extra:
  generator: false

theme:
  name: material
  # The theme would fetch its fonts from a third party.
  font: false
  icon:
    logo: material/check-decagram
  features: [content.code.copy, navigation.footer, navigation.tabs, navigation.sections, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      primary: custom
      toggle: { icon: material/weather-night, name: Dark theme }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: material/weather-sunny, name: Light theme }

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - attr_list
  - md_in_html
  - tables
  - toc:
      permalink: true
      # The same anchors as where the repository is browsed.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }
  - pymdownx.arithmatex: { generic: true }
  - pymdownx.highlight: { pygments_lang_class: true }
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [manual/docstrings.py]
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            separate_signature: true
            line_length: 90
            docstring_section_style: list
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Start:
      - index.md
      - install.md
      - tutorial.md
      - notebook.md
      - gallery.md
      - crowd-kit.md
      - changelog.md
  - Guides:
      - Whole jobs:
          - guides/weekly.md
          - guides/team.md
          - guides/judges.md
          - guides/pairs.md
          - guides/spans.md
          - guides/boxes.md
          - guides/text.md
          - guides/classifier.md
      - Act on the answers:
          - answers.md
          - report.md
          - plan.md
          - audit.md
          - review.md
          - review-kinds.md
          - lookup.md
          - pairs.md
          - training.md
      - Manage the workers:
          - workers.md
          - parts.md
          - history.md
          - agreement.md
      - Evaluate systems:
          - rates.md
          - compare.md
          - panels.md
      - Go large:
          - speed.md
          - cluster.md
  - Ideas:
      - ideas/confidence.md
      - ideas/gold.md
      - ideas/ability.md
      - ideas/audit.md
      - ideas/words.md
  - Data:
      - reading.md
      - layouts.md
      - kinds.md
      - platforms.md
      - label-studio.md
      - comparisons.md
      - marks.md
      - mark-files.md
      - frames.md
      - output.md
  - Models:
      - models/README.md
      - accuracy.md
      - The default:
          - models/auto.md
          - models/pairs.md
          - models/pair-answers.md
          - models/spans.md
          - models/boxes.md
          - models/text.md
      - Models to choose by name:
          - models/majority.md
          - models/weighted-votes.md
          - models/one-coin.md
          - models/dawid-skene.md
          - models/ibcc.md
          - models/ebcc.md
          - models/bwa.md
          - models/mace.md
          - models/glad.md
          - models/dare.md
          - models/tlc.md
          - models/tlc-fast.md
          - models/ratings.md
      - Judging the workers:
          - models/verdicts.md
          - models/history.md
      - models/guesses.md
      - Behind the checks, the plan and the audit:
          - models/checks.md
          - models/plan.md
          - models/audit.md
      - models/classifiers.md
      - models/evaluation.md
      - Evidence:
          - models/peers.md
          - papers/cross-task.md
          - papers/personal-classifiers.md
          - data.md
  - Reference:
      - reference/python.md
      - reference/commands.md
      - api.md
      - architecture.md
      - developing.md
