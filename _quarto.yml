# The site. `make docs` runs the notebooks, and hands Quarto their pages.
project:
  type: website
  output-dir: _docs
  render: ["index.md", "*/*.md"]
  resources: ["labs/*.ipynb", plotly.js, draw.js, LICENSE]

website:
  title: tsl_nb
  page-navigation: true
  search: {location: sidebar, type: overlay}
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - {text: Start, href: index.md}
      - section: Overview
        contents:
          - guides/models.md
          - guides/equations.md
          - guides/departures.md
          - guides/results.md
          - guides/ablations.md
          - guides/performance.md
      - {section: "1 The task", contents: "1_task/*.md"}
      - {section: "2 APGN", contents: "2_apgn/*.md"}
      - {section: "3 MHST", contents: "3_mhst/*.md"}
      - {section: "4 Going further", contents: "4_further/*.md"}
      - {section: "5 Making it fast", contents: "5_fast/*.md"}
      - {section: "6 Compared models", contents: "6_baselines/*.md"}
      - section: Guides
        contents:
          - guides/own_videos.md
          - guides/own_data.md
          - guides/benchmarks.md
          - guides/tables.md
          - guides/cluster.md
          - guides/new_model.md
          - guides/teaching.md
          - guides/contributing.md
      - section: Reference
        contents:
          - guides/reference.md
          - guides/formats.md
          - guides/settings.md
          - guides/citations.md

format:
  html:
    theme: [cosmo, site.scss]
    toc: true
    html-math-method: mathml
    highlight-style: a11y
    code-copy: true
    grid: {body-width: 860px}
    lang: en
