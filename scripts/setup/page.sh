# What the tests under `page` need: two browsers, and the scenes in web/test that drive them.
install_packages chromium firefox-esr
command -v npm >/dev/null || install_packages nodejs npm
if ! cmp -s web/package-lock.json web/node_modules/installed.json; then
  (cd web && npm ci --ignore-scripts --loglevel=error)
  cp web/package-lock.json web/node_modules/installed.json
fi
(cd web && node build.js --tests)
