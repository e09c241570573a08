# Written by `triage init`. The repository's policy is .github/triage.yml.
name: Triage

on:
  issues:
    types: [opened, edited, reopened, unlocked]
  issue_comment:
    types: [created, edited, deleted]

permissions: {}

env:
  # With `everyone`, a stranger's script runs without a maintainer's /triage run.
  TRIAGE_RUN_FOR: writers

# One run at a time for each issue. GitHub keeps only the newest waiting run, which also answers the commands of
# those that it replaced. So an event that the jobs skip gets a group of its own: keep the two conditions the same.
concurrency:
  group: >-
    triage-${{ (github.event_name == 'issues' || github.event.comment.user.type != 'Bot'
    && (contains(github.event.comment.body, '/triage')
    || !github.event.issue.pull_request && github.event.comment.user.login == github.event.issue.user.login))
    && github.event.issue.number || format('skipped-{0}', github.run_id) }}

jobs:
  # Runs the issue's script in a sandbox. Give this job no secret, and no right to write.
  run:
    if: >-
      github.event_name == 'issues' || github.event.comment.user.type != 'Bot'
      && (contains(github.event.comment.body, '/triage')
      || !github.event.issue.pull_request && github.event.comment.user.login == github.event.issue.user.login)
    runs-on: <RUNS_ON>
    timeout-minutes: 120
    permissions:
      contents: read
      issues: read
      pull-requests: read
    steps:
      - uses: <ACTION>
        with:
          job: run

  # Writes the comment and the labels. It runs nothing, and checks what the first job hands it.
  post:
    needs: run
    if: ${{ !cancelled() && needs.run.result != 'skipped' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
      issues: write
      pull-requests: write
    steps:
      - uses: <ACTION>
        with:
          job: post
