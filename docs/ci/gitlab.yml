# Copy into .gitlab-ci.yml. Set the CI/CD variable HDL_GATEWAY_SOURCE to where you get
# hdl-gateway, such as git+URL@COMMIT.
hdl:
  image: debian:13-slim
  timeout: 1h
  before_script:
    - apt-get update
    - apt-get install -y --no-install-recommends ca-certificates git ghdl ghdl-mcode pipx python3-tk libpython3.13
    - pipx install --global "$HDL_GATEWAY_SOURCE"
  script:
    - hdl-gateway test --junit junit.xml --html report.html
    # Leave out the second -do if your script runs the simulation itself.
    - hdl-gateway emulate -c -l transcript.log -do run.do -do "run -all"
  artifacts:
    when: always
    paths: [report.html, transcript.log]
    reports:
      junit: junit.xml
