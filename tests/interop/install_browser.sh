# Sourced, after .ci/python.sh. Chromium, a Korean font, and axe-core's script in AXE_SCRIPT.

command -v chromium >/dev/null || install_packages chromium fonts-noto-cjk
command -v npm >/dev/null || install_packages npm

axe=axe-core@4.14.1
export AXE_SCRIPT=$target/interop/$axe/node_modules/axe-core/axe.min.js
[[ -f $AXE_SCRIPT ]] ||
    npm install --prefix "$target/interop/$axe" --ignore-scripts --no-audit --no-fund --silent "$axe"
