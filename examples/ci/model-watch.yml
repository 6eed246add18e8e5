# `scar init --ci github` writes this to .github/workflows/ in the repository that holds your suite.
# Every night it runs the model that the file MODEL names, and fails once that has got worse.
name: model watch

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: Take tonight as the new level
        type: boolean

permissions:
  contents: read

concurrency: model-watch

jobs:
  watch:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install scar
        env:
          SCAR_URL: ${{ vars.SCAR_URL }} # git+https://…/scar.git@COMMIT
        run: pip install "$SCAR_URL"
      # A cache that is unused for a week is deleted. The latest artifact has the same rows.
      - name: Fetch the rows of earlier nights
        uses: actions/cache/restore@v5
        with:
          path: results/*.jsonl
          key: model-watch-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: model-watch-
      - name: Run tonight's round
        env:
          EVAL_BASE_URL: ${{ vars.EVAL_BASE_URL }}
          EVAL_API_KEY: ${{ secrets.EVAL_API_KEY }}
          ACCEPT: ${{ inputs.accept && '--accept' || '' }}
        run: scar watch "$(cat MODEL)" ${ACCEPT:+"$ACCEPT"} --out watch.md
      - name: Show the nights
        if: ${{ always() && hashFiles('watch.md') != '' }}
        run: |
          cat watch.md >> "$GITHUB_STEP_SUMMARY"
          scar report --out watch.html
      - name: Keep the rows for tomorrow
        if: ${{ always() && hashFiles('results/*.jsonl') != '' }}
        uses: actions/cache/save@v5
        with:
          path: results/*.jsonl
          key: model-watch-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Keep the replies and the report
        if: always()
        uses: actions/upload-artifact@v6
        with:
          name: model-watch
          path: |
            results/
            watch.html
