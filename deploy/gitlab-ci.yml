# Checks the job's own container, and shows each result in the pipeline's Tests tab.
#
# Use the image and runner tags of the agent's job. boundary's own image has no shell, so GitLab
# cannot run it; add the binary to the agent's image:
#   COPY --from=registry.example.com/boundary:0.3.0 /boundary /usr/local/bin/boundary
#
# For a signed report, make BOUNDARY_KEY a protected CI/CD variable of type File and add
# `--report boundary-report.json`.
boundary:
  stage: test
  image: registry.example.com/agent:1.0.0
  script:
    - >-
      boundary check boundary.kdl --label "commit=$CI_COMMIT_SHA"
      --output junit=boundary-junit.xml --output html=boundary-report.html
  artifacts:
    when: always
    paths:
      - boundary-report.*
    reports:
      junit: boundary-junit.xml
