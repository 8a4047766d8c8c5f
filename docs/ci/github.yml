# Copy to .github/workflows/hdl.yml. Set the repository variable HDL_GATEWAY_SOURCE to where you
# get hdl-gateway, such as git+URL@COMMIT.
name: HDL
on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    container: debian:13-slim
    timeout-minutes: 60
    env:
      HDL_GATEWAY_SOURCE: ${{ vars.HDL_GATEWAY_SOURCE }}
    steps:
      - run: apt-get update
      - run: apt-get install -y --no-install-recommends ca-certificates git ghdl ghdl-mcode pipx python3-tk libpython3.13
      - run: pipx install --global "$HDL_GATEWAY_SOURCE"
      - uses: actions/checkout@v4
      - run: hdl-gateway test --junit junit.xml --html report.html
      # Leave out the second -do if your script runs the simulation itself.
      - run: hdl-gateway emulate -c -l transcript.log -do run.do -do "run -all"
        if: ${{ !cancelled() }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: hdl-reports
          path: |
            junit.xml
            report.html
            transcript.log
