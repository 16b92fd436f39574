# What the tests under `export` and `clusters` need. Node runs Perfetto's trace processor.
install_packages sqlite3 openmpi-bin
command -v node >/dev/null || install_packages nodejs
