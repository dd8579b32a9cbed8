# The site. `make docs` runs the notebooks, and hands Quarto their pages.
# The sidebar names notebooks under nbs/ without their suffix, or patterns of them.
project:
  type: website
  output-dir: _docs
  resources: ["labs/*.ipynb"]

website:
  title: tsl_nb
  page-navigation: true
  search: {location: sidebar, type: overlay}
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - {text: Start, href: index.html}
      - {section: "1 The task", contents: ["1_task/*"]}
      - {section: "2 APGN", contents: ["2_apgn/*"]}
      - {section: "3 MHST", contents: ["3_mhst/*"]}
      - {section: "4 Going further", contents: ["4_further/*"]}
      - {section: "5 Making it fast", contents: ["5_fast/*"]}
      - {section: "6 Compared models", contents: ["6_baselines/*"]}
      - section: Overview
        contents:
          - guides/models
          - guides/equations
          - guides/departures
          - guides/results
          - guides/performance
      - section: Guides
        contents:
          - guides/own_videos
          - guides/own_data
          - guides/benchmarks
          - guides/comparing
          - guides/tables
          - guides/cluster
          - guides/new_model
          - guides/teaching
          - guides/contributing
      - section: Reference
        contents:
          - guides/reference
          - guides/formats
          - guides/settings
          - guides/citations

format:
  html:
    theme: {light: [cosmo, site.scss], dark: [cosmo, site.scss, site-dark.scss]}
    respect-user-color-scheme: true
    toc: true
    html-math-method: mathml
    highlight-style: a11y
    code-copy: true
    grid: {body-width: 860px}
    lang: en
