---
# `make docs` generates this from the code.
# Every type is raw: the survey validates each value, so that a bad one leaves its site in the report.
argument_specs:
  main:
    short_description: Deploy the chart with Helm to a site that this run has found ready
    description: The collection's C(docs/variables.md) has the forms that each variable takes.
    options:
      client_chart:
        type: raw
        description: 'The chart: a name, an C(oci://) reference, a URL, or a path where Helm runs. A URL may hold
          a login. Default: Required.'
      client_chart_version:
        type: raw
        description: 'The chart''s version, or a range. Default: The latest.'
      client_chart_repo_url:
        type: raw
        description: The repository that holds the chart. It may hold a login.
      client_release:
        type: raw
        description: 'The release''s name. Default: The installed client''s.'
      client_namespace:
        type: raw
        description: 'Another name for C(preflight_namespace). Default: The installed client''s.'
      client_values:
        type: raw
        description: Helm values.
      client_wait:
        type: raw
        description: 'Wait for the release, and roll it back if it fails. Default: C(true).'
      client_timeout:
        type: raw
        description: 'Seconds for a render, and each wait. Default: C(300).'
      client_test:
        type: raw
        description: 'Run the chart''s C(helm test) hooks after deploying, and roll back if one fails. Default:
          C(false).'
      client_allow_chart_change:
        type: raw
        description: 'Allow the chart to replace a release of another chart. Default: C(false).'
      client_binary_path:
        type: raw
        description: 'The C(helm) program. Default: From C(PATH).'
