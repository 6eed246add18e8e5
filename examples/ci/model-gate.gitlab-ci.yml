# `scar init --ci gitlab` writes this and gate.sh to ci/ in the repository that holds your suite.
# The file MODEL names the model in production. A merge request that changes it must pass the gate.
# Set the CI/CD variables SCAR_URL (git+https://…/scar.git@COMMIT), EVAL_BASE_URL and EVAL_API_KEY (masked).
# The sandbox is Docker in Docker, which needs a runner that allows privileged services, and whose config.toml has
# volumes = ["/certs/client", "/cache"]
.scar:
  image: python:3.12
  services:
    - docker:dind
  variables:
    DOCKER_HOST: tcp://docker:2376
    DOCKER_TLS_CERTDIR: /certs
    DOCKER_TLS_VERIFY: "1"
    DOCKER_CERT_PATH: /certs/client

model-gate:
  extends: .scar
  timeout: 60m
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      changes: [MODEL]
  script:
    - pip install "$SCAR_URL"
    - scar check # before anything is paid for
    - git fetch --depth 1 origin "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - sh ci/gate.sh "$(git show FETCH_HEAD:MODEL)" "$(cat MODEL)"
  artifacts:
    when: always
    paths: [gate/]
    reports:
      junit: gate/gate.xml

# A pipeline schedule runs this. It fails once that model has got worse. To take a night as the new level, run the
# schedule with the variable SCAR_ACCEPT set. The cache carries the rows, so with several runners it must be shared.
model-watch:
  extends: .scar
  timeout: 120m
  resource_group: model-watch
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  cache:
    key: model-watch
    paths: [results/*.jsonl]
    when: always
  script:
    - pip install "$SCAR_URL"
    - scar watch "$(cat MODEL)" ${SCAR_ACCEPT:+--accept} --out watch.html
  artifacts:
    when: always
    paths: [results/, watch.html]
