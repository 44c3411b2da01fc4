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
    # Built with the job's own Go, fixlife can read whatever that Go can.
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
        "$RUNNER_TEMP/fixlife/fixlife" check -C "$FIXLIFE_DIRECTORY" --format "$FIXLIFE_FORMAT" "${args[@]}"
