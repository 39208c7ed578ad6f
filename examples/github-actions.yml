# For your own project's .github/workflows/. It expects Understudy's source in
# third_party/understudy, such as a submodule, and a SYCL program in app.cpp.
name: Simulated GPUs
on: [push, pull_request]

permissions:
  contents: read
  security-events: write

jobs:
  understudy:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y bzip2 ca-certificates git
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: dpcpp
          create-args: dpcpp_impl_linux-64=2025.3.2
      - run: third_party/understudy/ci/quickstart

      - name: Run on four simulated GPUs
        shell: bash -el {0}
        run: |
          export LD_LIBRARY_PATH=$CONDA_PREFIX/lib
          icpx -fsycl -O2 -g app.cpp -o app
          third_party/understudy/build/bin/understudy run --devices 4 \
            --report findings.sarif --timeline timeline.json -- ./app

      - uses: github/codeql-action/upload-sarif@v3
        if: always()
        with:
          sarif_file: findings.sarif
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: timeline
          path: timeline.json
