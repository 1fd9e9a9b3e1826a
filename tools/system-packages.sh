#!/bin/sh
# Install what pip cannot: `driver` (the Vulkan loader and Mesa's drivers) or `validation` (tools for the tests).
set -eu

if [ "$1" = driver ]; then
    reason="No Vulkan driver was found"
    debian="libvulkan1 mesa-vulkan-drivers" fedora="vulkan-loader mesa-vulkan-drivers" brew="vulkan-loader molten-vk"
else
    layers='import vulkan; print(*(layer.layerName for layer in vulkan.vkEnumerateInstanceLayerProperties()))'
    if command -v spirv-val >/dev/null && command -v spirv-cross >/dev/null &&
        .venv/bin/python -c "$layers" | grep -q KHRONOS_validation; then
        exit 0
    fi
    reason="The tests need spirv-val, spirv-cross and the Vulkan validation layers"
    debian="spirv-tools spirv-cross vulkan-validationlayers" fedora="spirv-tools vulkan-validation-layers"
    brew="spirv-tools spirv-cross vulkan-validationlayers"
fi

if ! command -v apt-get >/dev/null; then
    echo "$reason. Install them and try again. Fedora: dnf install $fedora. macOS: brew install $brew." >&2
    exit 1
fi
echo "$reason. Installing with apt: $debian"
as_root=$([ "$(id -u)" = 0 ] || echo sudo)
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $debian >/dev/null
