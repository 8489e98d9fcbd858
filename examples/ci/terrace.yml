# A GitHub Actions workflow for a repository with a terrace.yaml, such as ../environments.
# Copy it to .github/workflows/, and set the variable TERRACE_ARCHIVE to where you keep
# the archive that `make dist` builds. Add your backends' and providers' credentials to env.
name: terrace

on:
  pull_request:
  schedule:
    - cron: '17 5 * * *'

env:
  TERRACE_ARCHIVE: ${{ vars.TERRACE_ARCHIVE }}

jobs:
  plan:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions: {contents: read, pull-requests: write}
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0, persist-credentials: false} # --since reads the base branch
      - name: Install terrace
        run: |
          curl -fsSL "$TERRACE_ARCHIVE" | tar -xz --strip-components 1 -C "$RUNNER_TEMP"
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      - name: Plan what the request changes
        run: terrace plan -d '*' --since "origin/$GITHUB_BASE_REF" --format markdown > "$RUNNER_TEMP/plan.md"
      - name: Post the plan, even one that failed
        if: ${{ !cancelled() }}
        env:
          TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: |
          test -s "$RUNNER_TEMP/plan.md" || echo "There is no plan; see the job's log." > "$RUNNER_TEMP/plan.md"
          jq -Rs '{body: .[:65000]}' "$RUNNER_TEMP/plan.md" |
            curl -fsS -o /dev/null -H "Authorization: Bearer $TOKEN" --data-binary @- \
              "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues/$NUMBER/comments"

  # It fails on an error (1), and when something differs (2).
  drift:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    permissions: {contents: read}
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - name: Install terrace
        run: |
          curl -fsSL "$TERRACE_ARCHIVE" | tar -xz --strip-components 1 -C "$RUNNER_TEMP"
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      - name: Check every deployment
        run: terrace drift -d '*'
