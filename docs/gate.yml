name: model gate

on: [pull_request]

permissions:
  contents: read

env:
  EXPLAINER: git+https://YOUR_HOST/concept-explainer.git@COMMIT # where your copy of Concept Explainer is
  MODEL: model # a folder in this repository, or a hub id
  DATA: tests/texts.csv
  RULES: rules.toml

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          lfs: true
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install, with the CPU build of torch
        run: |
          pip install --no-deps torch --index-url https://download.pytorch.org/whl/cpu
          pip install "$EXPLAINER"
      - name: Check the rules
        run: explainer check --model "$MODEL" --data "$DATA" --rules "$RULES"
