name: fixlife
description: Find lifecycle bugs in Go controllers and daemons, and annotate the pull request with them.
branding:
  icon: activity
  color: green

inputs:
  args:
    description: More flags, and the packages to check, separated by spaces or line breaks.
    default: ./...
  working-directory:
    description: The folder to run in.
    default: .
  format:
    description: The output format, such as github, text or sarif.
    default: github
  output:
    description: A file to write the report to, instead of the log.
    default: ""

runs:
  using: composite
  steps:
    # From 1.21 on, the go command fetches any newer release that fixlife or the module needs.
    - name: Look for Go
      id: job
      shell: bash
      run: |
        if ! command -v go >/dev/null; then
          echo "needs-go=true" >>"$GITHUB_OUTPUT"
        elif [[ -z $(GOTOOLCHAIN=local go env GOTOOLCHAIN) ]]; then
          printf 'needs-go=true\nold-go=%s\n' "$(go env GOROOT)/bin" >>"$GITHUB_OUTPUT"
        fi
    - name: Install Go
      if: steps.job.outputs.needs-go
      uses: actions/setup-go@v6
      with:
        go-version: stable
        cache: false
    # Built with the job's own Go, or a newer one, fixlife can read whatever that Go can.
    - name: Build fixlife
      shell: bash
      run: GOWORK=off GOFLAGS='' GOOS='' GOARCH='' GOTOOLCHAIN=auto go build -C "$GITHUB_ACTION_PATH" -o "$RUNNER_TEMP/fixlife/" ./cmd/fixlife
    # Inputs arrive as variables, so that the shell never reads them as code.
    - name: Run fixlife
      shell: bash
      env:
        FIXLIFE_ARGS: ${{ inputs.args }}
        FIXLIFE_DIRECTORY: ${{ inputs.working-directory }}
        FIXLIFE_FORMAT: ${{ inputs.format }}
        FIXLIFE_OUTPUT: ${{ inputs.output }}
      run: |
        read -r -d '' -a args <<<"$FIXLIFE_ARGS" || true
        if [[ -n $FIXLIFE_OUTPUT ]]; then exec >"$FIXLIFE_OUTPUT"; fi
        export GOTOOLCHAIN=auto FIXLIFE_SOURCE=$GITHUB_ACTION_PATH
        "$RUNNER_TEMP/fixlife/fixlife" check -C "$FIXLIFE_DIRECTORY" --format "$FIXLIFE_FORMAT" "${args[@]}"
    - name: Give the job its own Go back
      if: always() && steps.job.outputs.old-go
      shell: bash
      env:
        OLD_GO: ${{ steps.job.outputs.old-go }}
      run: echo "$OLD_GO" >>"$GITHUB_PATH"
