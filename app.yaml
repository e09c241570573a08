# The GitHub App manifest that `triage setup` registers. It is not an App Engine file.
# `triage setup` fills in the three URLs. Editing this file does not change an App that is already registered.
name: gpu-triage
description: Reads new bug reports, re-runs their repro in a sandbox, and answers in one comment.
url: https://example.com
redirect_url: https://example.com/setup
hook_attributes:
  url: https://example.com/webhook
public: false # whoever can install the App can have code run on your runners
default_permissions:
  issues: write # the comment, labels and reactions
  contents: read # .github/triage.yml, and the commits to run
  metadata: read # who has write access
  pull_requests: write # `/triage verify`: its reactions, and its comment where there is no check run
  checks: write # that check run
default_events:
  - issues
  - issue_comment
  - pull_request
