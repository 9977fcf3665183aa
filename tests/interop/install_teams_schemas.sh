# Sourced, after install_browser.sh. Microsoft's schemas of a Teams manifest, in TEAMS_SCHEMAS.

teams_package=$target/interop/app-manifest-1.1.2
export TEAMS_SCHEMAS=$teams_package/node_modules/@microsoft/app-manifest/build/json-schemas/teams
[[ -d $TEAMS_SCHEMAS ]] ||
    npm install --prefix "$teams_package" --ignore-scripts --no-audit --no-fund --silent @microsoft/app-manifest@1.1.2
