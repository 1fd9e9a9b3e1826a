name: platforms

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm  # The compilers of `make portability` come from Debian.
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  macos:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: brew install vulkan-loader molten-vk
      - run: pip install .
      - run: vkarray info --check

  windows:
    runs-on: windows-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # The runner has no GPU, so lavapipe stands in.
      - uses: msys2/setup-msys2@v2
        id: msys2
        with:
          msystem: UCRT64
          install: mingw-w64-ucrt-x86_64-mesa mingw-w64-ucrt-x86_64-vulkan-loader
      - run: pip install .
      - name: vkarray info --check
        env:
          PREFIX: ${{ steps.msys2.outputs.msys2-location }}\ucrt64
        # The loader ignores VK_DRIVER_FILES in an administrator's process, so the driver goes in the registry.
        run: |
          $driver = (Get-ChildItem $env:PREFIX -Recurse -Filter 'lvp_icd*.json')[0].FullName
          reg add HKLM\SOFTWARE\Khronos\Vulkan\Drivers /v $driver /t REG_DWORD /d 0 /f
          $env:PATH += ";$env:PREFIX\bin"
          vkarray info --check
