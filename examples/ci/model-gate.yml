# `scar init --ci github` writes this to .github/workflows/ in the repository that holds your suite, and gate.sh to ci/.
# The file MODEL names the model in production. A pull request that changes it must pass the gate.
name: model gate

# No `paths:` here. A workflow that it skips reports no status, and as a required check would block the pull request.
on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 2 # the merge and its first parent, which has the old MODEL
          persist-credentials: false
      - name: See whether MODEL changes
        id: model
        run: git diff --quiet --diff-filter=M HEAD^ HEAD -- MODEL || echo changed=yes >> "$GITHUB_OUTPUT"
      - uses: actions/setup-python@v6
        if: steps.model.outputs.changed
        with:
          python-version: "3.12"
      - name: Install scar
        if: steps.model.outputs.changed
        env:
          SCAR_URL: ${{ vars.SCAR_URL }} # git+https://…/scar.git@COMMIT
        run: pip install "$SCAR_URL"
      - name: Check the cases, before anything is paid for
        if: steps.model.outputs.changed
        run: scar check
      - name: Run both models, and decide
        if: steps.model.outputs.changed
        env:
          EVAL_BASE_URL: ${{ vars.EVAL_BASE_URL }}
          EVAL_API_KEY: ${{ secrets.EVAL_API_KEY }}
        run: sh ci/gate.sh "$(git show HEAD^:MODEL)" "$(cat MODEL)"
      - name: Show the decision
        if: ${{ always() && hashFiles('gate/gate.md') != '' }}
        run: cat gate/gate.md >> "$GITHUB_STEP_SUMMARY"
      - name: Keep the replies and the reports
        if: ${{ always() && steps.model.outputs.changed }}
        uses: actions/upload-artifact@v6
        with:
          name: model-gate
          path: gate/
