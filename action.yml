name: gpu-triage
description: Re-runs a bug report's script in a sandbox, and answers in one comment. `triage init` writes the workflow.

inputs:
  job:
    description: "`run` in a job that can only read, then `post` in one that can write."
    required: true
  token:
    description: For `post`, another account's token to write with. Never give one to `run`.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - name: Install gpu-triage
      shell: bash
      env:
        JOB: ${{ inputs.job }}
      run: |
        case "$JOB" in run | post) ;; *) echo "The input 'job' must be run or post." >&2; exit 1 ;; esac
        venv="$RUNNER_TEMP/gpu-triage-venv"
        [ ! -x "$venv/bin/triage" ] || exit 0
        cd "$GITHUB_ACTION_PATH"
        sh scripts/install-tools venv
        "${PYTHON:-python3}" -m venv "$venv"
        "$venv/bin/python" -m pip install --quiet --only-binary :all: --constraint constraints.txt uv
        "$venv/bin/uv" pip install --quiet --python "$venv" --constraint constraints.txt --build-constraint constraints.txt .

    - name: Install bubblewrap
      if: inputs.job == 'run'
      shell: bash
      run: sh "$GITHUB_ACTION_PATH/scripts/install-tools" run

    # Ubuntu 24.04 denies bubblewrap its user namespace. Only a machine that is thrown away after the job is changed.
    - name: Allow the sandbox
      if: inputs.job == 'run' && runner.environment == 'github-hosted'
      shell: bash
      run: sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0

    - name: Run what is due
      if: inputs.job == 'run'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        "$RUNNER_TEMP/gpu-triage-venv/bin/triage" action run --output "$RUNNER_TEMP/gpu-triage/results.json"

    # After a failure or a timeout too, so that what was finished is posted.
    - name: Hand the results over
      if: always() && inputs.job == 'run'
      uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
      with:
        name: gpu-triage
        path: ${{ runner.temp }}/gpu-triage/results.json
        retention-days: 1
        overwrite: true

    - name: Take the results
      if: inputs.job == 'post'
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        name: gpu-triage
        path: ${{ runner.temp }}/gpu-triage

    - name: Post
      if: inputs.job == 'post'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        "$RUNNER_TEMP/gpu-triage-venv/bin/triage" action post "$RUNNER_TEMP/gpu-triage/results.json"
