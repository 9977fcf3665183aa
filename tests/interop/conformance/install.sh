# Sourced, after .ci/python.sh. Puts the official conformance suite on the PATH, with a Node that can run it.

export PATH="$target/interop/conformance/node_modules/.bin:$target/interop/node/bin:$PATH"

if ! node -e 'process.exit(fs.globSync ? 0 : 1)' 2>/dev/null; then
    if ! command -v micromamba >/dev/null; then
        echo "The conformance suite needs Node 22 or later. Install it, or micromamba to fetch it." >&2
        exit 1
    fi
    micromamba create --quiet --yes --prefix "$target/interop/node" --channel conda-forge nodejs=24
    hash -r
fi

if ! cmp -s tests/interop/conformance/package-lock.json "$target/interop/conformance/installed.json"; then
    mkdir -p "$target/interop/conformance"
    cp tests/interop/conformance/package{,-lock}.json "$target/interop/conformance"
    npm ci --prefix "$target/interop/conformance" --ignore-scripts --no-audit --no-fund --silent
    cp tests/interop/conformance/package-lock.json "$target/interop/conformance/installed.json"
fi
