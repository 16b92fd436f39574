# use.sh FOLDER CLSCOPE PYTHON: profiles the demo and a pyopencl program, and checks the traces.
set -euo pipefail
cd "$1"
clscope=$2 python=$3 here=$(dirname "$0")
trap 'cat log >&2' ERR

"$clscope" doctor >log 2>&1
"$clscope" demo -o demo.trace >log 2>&1
"$clscope" check demo.trace >log 2>&1
grep -q small-transfers log
"$clscope" run -o python.trace --stacks -- "$python" "$here/heat.py" >log 2>&1
for trace in demo python; do "$clscope" report $trace.trace --json >$trace.json; done
"$python" - <<'PYTHON'
import json

demo, python = (json.load(open(f"{name}.json")) for name in ("demo", "python"))
assert demo["complete"] and python["complete"]
assert [kernel["timed"] for kernel in demo["kernels"] if kernel["name"] == "blur"] == [6]
assert python["kernels"] and all(kernel["timed"] == kernel["count"] for kernel in python["kernels"])
assert "heat.py" in json.dumps(python["call_sites"])
PYTHON
